"""What a workspace keeps on disk: the database and the model folders."""
