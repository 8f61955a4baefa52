"""A private folder's access list names the user and the system, takes nothing from above, and is passed down."""

import sys
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

import ntsecuritycon
import win32api
import win32file
import win32security

from conductor.system.windows.calls import os_errors

_FILE = win32security.SE_FILE_OBJECT
_LIST = win32security.DACL_SECURITY_INFORMATION
_SYSTEM = "S-1-5-18"
# Administrators can take any file anyway, and the other two stand for whoever owns it.
_HARMLESS = (_SYSTEM, "S-1-5-32-544", "S-1-3-0", "S-1-3-4")


def make_folder(folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with os_errors():
            attributes = win32security.SECURITY_ATTRIBUTES()
            attributes.SECURITY_DESCRIPTOR = _for_this_user()
            win32file.CreateDirectory(str(folder), attributes)
    except OSError:
        if not folder.is_dir():
            raise


def close_to_others(folder: Path) -> None:
    if opening(folder):  # setting the list goes through every file below
        with os_errors():
            parts = _LIST | win32security.PROTECTED_DACL_SECURITY_INFORMATION
            entries = _for_this_user().GetSecurityDescriptorDacl()
            win32security.SetNamedSecurityInfo(str(folder), _FILE, parts, None, None, entries, None)


def is_ours(folder: Path) -> bool:
    with os_errors():
        owner = win32security.GetNamedSecurityInfo(str(folder), _FILE, win32security.OWNER_SECURITY_INFORMATION)
        return _is_harmless(owner.GetSecurityDescriptorOwner())


def opening(folder: Path) -> str:
    with os_errors():
        entries = win32security.GetNamedSecurityInfo(str(folder), _FILE, _LIST).GetSecurityDescriptorDacl()
        if entries is None:
            return "it has no access list"
        for entry in map(entries.GetAce, range(entries.GetAceCount())):
            if entry[0][0] == ntsecuritycon.ACCESS_ALLOWED_ACE_TYPE and not _is_harmless(entry[-1]):
                return f"its access list admits {win32security.ConvertSidToStringSid(entry[-1])}"
    return ""


def _user() -> Any:
    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
    return win32security.GetTokenInformation(token, win32security.TokenUser)[0]


def _is_harmless(account: Any) -> bool:
    return bool(account == _user()) or win32security.ConvertSidToStringSid(account) in _HARMLESS


def _for_this_user() -> Any:
    """P takes nothing from above, OICI passes an entry down, and FA is full access."""
    entries = "".join(f"(A;OICI;FA;;;{one})" for one in (win32security.ConvertSidToStringSid(_user()), _SYSTEM))
    return win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(f"D:P{entries}", 1)
