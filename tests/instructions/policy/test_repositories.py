import pytest

from instructions.policy.actions import Action
from instructions.policy.repositories import endangered_repository
from tests.support.files import Disk

OWN, NESTED = ".git", "libs/x/.git"


@pytest.mark.parametrize(
    ("command", "repository"),
    [
        ("rm -rf .git", OWN),
        ("rm -fr ./.git/ && git init", OWN),
        ("cd src; sudo rm -R ../.git/objects", OWN),
        ("rm .git/HEAD", OWN),
        ("rm -rf {root}/.git", OWN),
        ("rm -rf .", OWN),
        ("rm -rf .g*", OWN),
        ("rm -rf {{src,.git}}", OWN),
        ("mv .git /tmp/away", OWN),
        ("bash -c 'rm -rf .git'", OWN),
        ("""python3 -c "import shutil; shutil.rmtree('.git')" """, OWN),
        ("find . -delete", OWN),
        ("find . -name .git -exec rm -rf {{}} +", OWN),
        ("find . -name .git -prune -exec rm -rf {{}} +", OWN),
        ("find . -name .git | xargs rm -rf", OWN),
        ("find . -type f ! -name '*.py' -delete", OWN),
        ("rsync -a --delete /tmp/copy/ .", OWN),
        ("find . -name '*.sample' -o -type f -delete", OWN),
        ("find . -name node_modules -prune -o -type f -exec rm {{}} +", OWN),
        ("find . -empty -or -type f -delete", OWN),
        ("find . -name x -o -name .git | xargs rm -rf", OWN),
        ("find . ! -name .git -delete", OWN),
        ("find . -name '*.pack' -delete", OWN),
        ("tar czf libs.tgz --remove-files libs", NESTED),
        ("zip -rm libs.zip libs", NESTED),
        ("7z a -sdel libs.7z libs", NESTED),
        ("gzip -r libs", NESTED),
        ("rsync -a --remove-source-files libs /tmp/away", NESTED),
        ("tar czf libs.tgz libs; zip -r libs.zip libs; tar cf src.tar --remove-files src", ""),
        ("find . '(' -name '*.pyc' -o -name '*.pyo' ')' -delete", ""),
        ("find . -name .git -prune -o -type f -exec rm {{}} +", ""),
        ("find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {{}} +", ""),
        ("rm -rf libs", NESTED),
        ("rm -rf *", NESTED),
        ("git clean -ffdx", NESTED),
        ("rm -rf src build", ""),
        ("rm -rf link", ""),
        ("rm libs", ""),
        ("rm .gitignore .git/index.lock", ""),
        ("rm -rf missing/.git /tmp/clone/.git", ""),
        ("mv libs vendor", ""),
        ("git clean -fd; git rm -r src", ""),
        ("find . -name '*.pyc' -delete", ""),
        ("find . -name node_modules -prune -exec rm -rf {{}} +", ""),
        ("find . -type f -not -path './.git/*' -name '*.orig' -delete", ""),
        ("find . -empty -delete", ""),
        ("echo 'rm -rf .git'", ""),
    ],
)
def test_what_may_destroy_a_repository(tmp_path, command, repository):
    disk = Disk.under(tmp_path)
    disk.put(
        dict.fromkeys([".git/HEAD", ".git/objects/a", ".git/index.lock", ".gitignore", f"{NESTED}/HEAD", "src/a"], "")
    )
    (disk.root / "link").symlink_to("libs")
    action = Action("conductor", "exec", changes=True, command=command.format(root=disk.root))
    assert endangered_repository(action, disk.folder) == repository
