"""A FUSE file system that keeps the case of names and ignores it, as a Mac's does: `caseless.py BACKING MOUNT`."""

import os
import sys
from pathlib import Path

import mfusepy

FACTS = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")


class Caseless(mfusepy.Operations):
    use_ns = True

    def __init__(self, backing):
        self.backing = Path(backing)

    def real(self, path):
        found = self.backing
        for name in filter(None, path.split("/")):
            found = next((child for child in found.iterdir() if child.name.lower() == name.lower()), found / name)
        return found

    def getattr(self, path, fh=None):
        facts = self.real(path).lstat()
        times = {name: getattr(facts, f"{name}_ns") for name in ("st_atime", "st_mtime", "st_ctime")}
        return {name: getattr(facts, name) for name in FACTS} | times

    def readdir(self, path, fh):
        return [(child.name, {"st_ino": child.lstat().st_ino}, 0) for child in self.real(path).iterdir()]

    def rename(self, old, new):
        source, target = self.real(old), self.real(new)
        source.rename(target.with_name(Path(new).name) if source == target else target)

    def create(self, path, mode, flags=0):
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def open(self, path, flags):
        return os.open(self.real(path), flags)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)

    def truncate(self, path, length, fh=None):
        os.truncate(self.real(path), length)

    def chmod(self, path, mode):
        self.real(path).chmod(mode)

    def utimens(self, path, times=None):
        os.utime(self.real(path), **({"ns": times} if times else {}))

    def mkdir(self, path, mode):
        self.real(path).mkdir(mode)

    def rmdir(self, path):
        self.real(path).rmdir()

    def unlink(self, path):
        self.real(path).unlink()


if __name__ == "__main__":
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    mfusepy.FUSE(Caseless(sys.argv[1]), sys.argv[2], foreground=True, nothreads=True, use_ino=True, **uncached)
