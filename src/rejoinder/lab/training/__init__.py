"""How each of the lab's networks is trained."""
