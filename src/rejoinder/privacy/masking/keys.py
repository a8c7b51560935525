"""Finding keys of a known form, and passwords in links and commands."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from rejoinder.privacy.masking.markup import Span
from rejoinder.privacy.masking.values import is_key, is_placeholder

# Each starts with a literal, which makes its search quick.
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){0,8}"
    r"(?>(?:[A-Z][\w-]{1,20}: [^\n]{0,100}\s{1,8}){0,4})"  # headers
    r"([A-Za-z\d+/=]{16,}+(?>(?:(?:\s|\\n){1,8}[A-Za-z\d+/=]{16,}+)*)"
    r"(?:(?:(?:\s|\\n){1,8}[A-Za-z\d+/=]{1,15}+){1,2}(?=(?:\s|\\n){0,8}-----END))?)"
)
_ISSUER_HINTS = ("eyJ", "k_live_", "k_test_", "sk-", "ghp_", "gho_", "_pat_", "glpat-", "xox")
_ISSUED_KEY = re.compile(
    r"(?<![\w/.-])(?:eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.|[sr]k_(?:live|test)_|sk-(?=[\w-]{0,20}\w{20})"
    r"|gh[po]_|github_pat_|glpat-|xox[abps]-)[\w-]{16,}+",
    re.ASCII,
)
_USER_INFO = re.compile(r"://[^\s/:<>\"]{0,100}+:([^\s/<>\"]{1,128})@[\w\[$<{]")
_CURL_USER = re.compile(
    r"curl [^\n]{0,200}?(?<= )(?:-u|--user) ['\"]?[^\s:]{1,100}+:([^\s'\"]{1,128}+)"
)
# The option that takes each program's password. After MySQL's "-p" and a space comes a database.
_PASSWORD_OPTIONS = {
    r"mysql\w{0,10}|mariadb(?:-\w{1,10})?|7za?|unrar": "-p",
    r"sshpass|mongo(?:sh|dump|restore|export|import)?|(?:docker|podman|az|oc) login": "-p ?",
    r"sqlcmd|bcp|mosquitto_[ps]ub|(?:un)?zip": "-P ?",
    r"redis-cli": "-a ",
    r"ldap(?:search|add|modify|whoami)": "-w ",
}
_MAY_HOLD_OPTION = re.compile(r" -[pPaw]")
_COMMAND = re.compile(
    r"\b(?:{})".format(
        "|".join(
            rf"(?:{program})(?:\.exe)?(?: (?!ssh\b)[^\s|;&]{{1,100}}+){{0,12}}? {option}"
            for program, option in _PASSWORD_OPTIONS.items()
        )
    )
    + r"""(?:'([^'\n]{1,128})'|"([^"\n]{1,128})"|(?!-)([^\s'"`;|]{1,128}+))"""
)
_PARAMETER = re.compile(
    r"(?i)[?&](?:amp;)?(?:\w{0,20}pass(?:word|wd|code)|pwd?|pass)=([^\s&#<>\"'“”‘’]{1,128}+)"
)


def keys(text: str) -> Iterator[Span]:
    """Yield the places of private keys, and of the tokens whose prefix names their issuer."""
    if "PRIVATE KEY" in text:
        yield from (block.span(1) for block in _KEY_BLOCK.finditer(text))
    if any(hint in text for hint in _ISSUER_HINTS):
        yield from (key.span() for key in _ISSUED_KEY.finditer(text) if is_key(key[0]))


def command_passwords(text: str) -> Iterator[Span]:
    """Yield the places of the passwords that commands take as options, as in "mysql -p…"."""
    for command in _COMMAND.finditer(text) if _MAY_HOLD_OPTION.search(text) else ():
        start, end = command.span(command.lastindex or 0)
        value = text[start:end].rstrip(".,)") if text[start - 1] not in "'\"" else text[start:end]
        if len(value) >= 4 and not is_placeholder(value) and not is_placeholder(f"p{value}"):
            yield start, start + len(value)


def link_passwords(text: str) -> Iterator[Span]:
    """Yield the places of passwords in "//user:…@host", "curl -u user:…" and "?password=…"."""
    if "://" in text:
        for link in _USER_INFO.finditer(text):
            is_port = re.match(r"\d{1,5}[?,;]", link[1])  # as in "//host:80?to=ana@example.com"
            if not is_port and not is_placeholder(unquote(link[1])):
                yield link.span(1)
    if "curl " in text:
        yield from (u.span(1) for u in _CURL_USER.finditer(text) if not is_placeholder(u[1]))
    if "=" in text:
        for parameter in _PARAMETER.finditer(text):
            value = parameter[1].rstrip(".,;)")
            if len(value) >= 4 and not is_placeholder(unquote(value)):
                yield parameter.start(1), parameter.start(1) + len(value)
