"""Readers and writers of files.

decoding.py turns bytes into text. sheets.py and json_files.py turn that into rows and JSON values,
and each other module gives those their meaning. detection.py chooses a reader of conversations.
"""
