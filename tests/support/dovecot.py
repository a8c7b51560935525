"""A real Dovecot in a temporary folder, and mailboxes on it as a mail program sees them."""

import email
import email.policy
import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from imapclient import IMAPClient

PASSWORD = "hunter-Två-9f3k"
_CONFIG = """
protocols = imap
listen = 127.0.0.1
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
first_valid_gid = 0
mail_uid = {user}
mail_gid = {group}
mail_home = {root}/mail/{name}
mail_fsync = never
mail_max_userip_connections = 100
auth_failure_delay = 0
ssl = yes
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
    ssl = yes
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
  mailbox Outgoing {{
    special_use = \\Sent
  }}
  mailbox Unfinished {{
    special_use = \\Drafts
  }}
  mailbox Everything {{
    special_use = \\All
  }}
}}
"""
_VERSION_2_3 = """
auth_mechanisms = plain xoauth2
mail_location = sdbox:~/box
ssl_cert = <{root}/certificate.pem
ssl_key = <{root}/key.pem
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
"""
_VERSION_2_4 = """dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = sdbox
mail_path = ~/box
ssl_server_cert_file = {root}/certificate.pem
ssl_server_key_file = {root}/key.pem
passdb static {{
  password = {password}
}}
"""
_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
    "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)


@dataclass(frozen=True)
class Dovecot:
    port: int
    tls_port: int
    certificate: Path
    version: str


@contextmanager
def running():
    program = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
    if not (program and shutil.which("openssl")):
        pytest.skip("The IMAP tests need Dovecot and OpenSSL: apt-get install dovecot-imapd.")
    version = subprocess.check_output([program, "--version"], text=True)
    # Dovecot will not read mail as root, and nobody else can enter root's pytest folder.
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as folder:
        root = Path(folder)
        subprocess.run(_CERTIFICATE.split(), cwd=root, check=True, capture_output=True)
        server = Dovecot(*_free_ports(), root / "certificate.pem", version)
        is_old = version.startswith("2.3")
        config = ((_VERSION_2_3 if is_old else _VERSION_2_4) + _CONFIG).format(
            root=root,
            user=user.pw_name,
            group=grp.getgrgid(user.pw_gid).gr_name,
            name="%u" if is_old else "%{user}",
            password=PASSWORD,
            **vars(server),
        )
        (root / "dovecot.conf").write_text(config, encoding="utf-8")
        for path in (root, *root.iterdir()):
            os.chown(path, user.pw_uid, user.pw_gid)
        identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        process = subprocess.Popen(
            [program, "-F", "-c", root / "dovecot.conf"], **({} if os.getuid() else identity)
        )
        try:
            _wait_for(server, process, root / "log")
            yield server
        finally:
            process.terminate()
            process.wait(60)


class Box:
    """A new user's mailbox."""

    def __init__(self, server, folders=("Sent", "Drafts")):
        self.user = f"{uuid.uuid4().hex}@help.example.com"
        self.url = f"imap://{self.user}@127.0.0.1:{server.port}"
        self.client = IMAPClient("127.0.0.1", server.port, ssl=False, timeout=60)
        self.client.plain_login(self.user, PASSWORD)
        for folder in folders:
            self.client.create_folder(folder)

    def add(self, folder, *mails, flags=(), arrived=None):
        if not self.client.folder_exists(folder):
            self.client.create_folder(folder)
        dated = {"date": arrived} if arrived else {}
        raws = [mail.replace("\r\n", "\n").replace("\n", "\r\n").encode() for mail in mails]
        self.client.multiappend(folder, [{"msg": raw, "flags": flags} | dated for raw in raws])

    def fetch(self, folder, item):
        self.client.select_folder(folder, readonly=True)
        fetched = self.client.fetch(self.client.search(), [item.replace("[", ".PEEK[")])
        return [each[item.encode()] for each in fetched.values()]

    def mails(self, folder):
        raws = self.fetch(folder, "BODY[]")
        return [email.message_from_bytes(raw, policy=email.policy.default) for raw in raws]

    def empty(self, folder):
        self.client.select_folder(folder)
        self.client.delete_messages(self.client.search())
        self.client.close_folder()


def _free_ports():
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        return [listener.getsockname()[1] for listener in listeners]


def _wait_for(server, process, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            IMAPClient("127.0.0.1", server.port, ssl=False, timeout=60).logout()
            return
        except OSError:
            time.sleep(0.05)
    pytest.fail(f"Dovecot did not start. {log.read_text() if log.exists() else ''}")
