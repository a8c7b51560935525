from rejoinder.formats.mail.parsing import Body, MailHeaders  # noqa: F401  # MOVED
from rejoinder.formats.mail.parsing import parse_mail as read_letter  # noqa: F401  # MOVED
