"""`articles`."""

from rejoinder.cli.parsing import App

app = App(help="Keep the help centre, from which `answers` and `search` offer articles.")
