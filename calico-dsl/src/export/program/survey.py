"""Prints the numbers of the steps that may have work to do on this host, so that Ansible can skip the others.

Usage: survey.py [STEP PATH MODE:USER:GROUP CONTENT]...

The access may be empty. CONTENT is `any`, `directory`, the path of a file to equal, or a SHA-1.
"""

import filecmp
import grp
import hashlib
import os
import pwd
import stat
import sys


def is_done(path: str, access: str, content: str) -> bool:
    found = os.stat(path)
    if access:
        mode, user, group = access.split(":")
        wanted = (int(mode, 8), pwd.getpwnam(user).pw_uid, grp.getgrnam(group).gr_gid)
        if (stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid) != wanted:
            return False
    if content in ["any", "directory"]:
        return content == "any" or stat.S_ISDIR(found.st_mode)
    if os.path.islink(path):
        return False
    if content.startswith("/"):
        return filecmp.cmp(path, content, shallow=False)
    with open(path, "rb") as file:
        return hashlib.sha1(file.read()).hexdigest() == content


for step, *expected in zip(*[iter(sys.argv[1:])] * 4):
    try:
        if is_done(*expected):
            continue
    except (OSError, KeyError, ValueError):
        pass
    print(step)
