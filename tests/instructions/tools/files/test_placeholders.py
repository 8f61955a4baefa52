import time

import pytest

from instructions.tools.base import ToolError
from instructions.tools.files.placeholders import find_placeholder

FUNCTIONS = "".join(f"def f{number}():\n    return {number}\n\n" for number in range(40))
KEPT = "def f0():\n    return 'new'\n\n"

PLACEHOLDERS = """\
# ... rest of the file unchanged ...
# rest of the file unchanged
# Remaining functions stay the same
# f1 to f39 unchanged
# ...
#（其余代码保持不变）
// ... existing code ...
// … other methods …
// keep existing code
// (unchanged)
/* rest of the code remains the same */
{/* ... same as before ... */}
<!-- The rest of the document is unchanged -->
-- remaining functions omitted for brevity
; rest of file unchanged
% ... rest unchanged
(* rest of the module unchanged *)
{- rest of the code as before -}
{# rest unchanged #}
<%-- existing code goes here --%>
' Rest of the code unchanged
REM rest of the script unchanged
! rest of the code unchanged
C     REST OF THE CODE UNCHANGED
\"\"\"... rest of the file unchanged ...\"\"\"
[Rest of the document unchanged]
... (rest of the file)
def f1(): ...  # unchanged
function others() { /* ... unchanged ... */ }
# Rest der Datei unverändert
// le reste du fichier est inchangé
# el resto del código sin cambios
# resto do arquivo permanece igual
# il resto del codice invariato
# de rest van de code blijft ongewijzigd
# reszta pliku bez zmian
# остальной код без изменений
# kodun geri kalanı aynı
// 以下、既存のコードは変更なし
// 나머지 코드는 동일
# باقي الكود بدون تغيير
# बाकी कोड अपरिवर्तित
# phần còn lại giữ nguyên
# ... rest of the code (removed for brevity) ...
# Rest of the code removed for brevity
# Removed for brevity
// Rest der Funktionen aus Platzgründen entfernt
# TODO: rest of the file unchanged
# f1 through f39 stay the same
...
…
[...]
# etc.
# Keep f1..f39
# Keep the existing config
## Other sections (unchanged)
## Rest of the document
# The remaining functions f1 to f39 are exactly the same as in the last version of this file, so I left them all out
# Leave the original file untouched
# ... gweddill y ffeil ...
""".splitlines()


@pytest.mark.parametrize("line", PLACEHOLDERS)
def test_a_placeholder_for_real_content_is_refused_by_its_line(disk, line):
    disk.put({"f": FUNCTIONS})
    for attempt in (disk.run, disk.preview):
        with pytest.raises(ToolError, match="line 4 of the new text") as refusal:
            attempt("write", path="f", content=f"{KEPT}{line}\n")
        assert line in str(refusal.value)
    assert disk.get("f") == FUNCTIONS.encode()


def test_a_placeholder_is_found_in_a_file_that_grows(disk):
    disk.put({"f": FUNCTIONS})
    added = "".join(f"x{number} = {number}\n" for number in range(200))
    with pytest.raises(ToolError, match="line 1 of"):
        disk.run("write", path="f", content=f"# ... existing code ...\n{added}")


def test_an_edit_may_not_swap_content_for_a_placeholder_either(disk):
    disk.put({"f": FUNCTIONS})
    edits = f"<<<<<<< SEARCH\n{FUNCTIONS}=======\n{KEPT}# ... rest unchanged ...\n>>>>>>> REPLACE\n"
    with pytest.raises(ToolError, match="line 4 of the REPLACE text of edit 1"):
        disk.run("edit", path="f", edits=edits)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(None, f"{KEPT}# ... rest of the file unchanged ...\n", id="a new file"),
        pytest.param(FUNCTIONS, f"{FUNCTIONS}# ... rest of the file unchanged ...\n", id="nothing is lost"),
        pytest.param(f"# ... existing code ...\n{FUNCTIONS}", f"# ... existing code ...\n{KEPT}", id="it was there"),
        pytest.param(f"{FUNCTIONS}- a.txt\n", f"{KEPT}## Other files\n\n- a.txt\n", id="a heading"),
        pytest.param(FUNCTIONS, "# Keep the existing config\n\nload(merge=True)\n", id="a title for new code"),
        pytest.param(FUNCTIONS, KEPT, id="a plain deletion"),
        pytest.param(FUNCTIONS, f"{KEPT}# The rest of the functions moved to util.py, unchanged.\n", id="it owns up"),
        pytest.param(FUNCTIONS, "def f(x):\n    # Other values stay unchanged\n    return x\n", id="it explains code"),
        pytest.param(FUNCTIONS, f"{KEPT}print('rest of the file unchanged')\n", id="a string"),
        pytest.param(FUNCTIONS, "const f = {\n  ...rest,\n  ...existing\n};\n", id="spread syntax"),
        pytest.param(FUNCTIONS, "class P(Protocol):\n    def f(self):\n        ...\n", id="a stub"),
        pytest.param(FUNCTIONS, f"# the rest is unchanged\n{FUNCTIONS[:200]}", id="lines go elsewhere"),
    ],
)
def test_an_honest_write_passes(disk, old, new):
    disk.put({"f": old} if old else {})
    disk.run("write", path="f", content=new)
    assert disk.get("f") == new.encode()


@pytest.mark.timeout(30)
def test_many_suspects_in_a_long_file_take_no_longer_than_reading_it(disk):
    disk.put({"f": "a\nb\n"})
    disk.run("write", path="f", content="# ... rest ...\n" * 1000 + "x\n" * 100_000)
    assert disk.get("f").endswith(b"x\n")


@pytest.mark.parametrize(
    ("comment", "honest"),
    [
        ("# Other inputs are unchanged", True),
        ("# Leave the original file untouched", True),
        ("# Fall back to the existing implementation", True),
        ("# Removed the other branch", True),
        ("# Keep the existing config", True),
        ("# Load the existing file", True),
        ("# Other files\n", True),
        ("y = x  # Keep the existing config\n", True),
        ("# Keep the existing code", False),
        ("# Keep the existing implementation", False),
        ("# Existing config here", False),
        ("# Keep the existing config unchanged", False),
        ("# Leave the rest of the function unchanged", False),
        ("# ... other inputs are unchanged ...", False),
        ("# Leave the existing imports unchanged", False),
        ("# same as before", False),
    ],
)
def test_a_comment_on_surviving_code_may_take_the_place_of_a_branch(comment, honest):
    branch = "    if x.k == 1:\n        y = one(x)\n        log(y)\n        return y\n"
    old, new = (f"def a(x):\n{middle}    z = two(x)\n    return z\n" for middle in (branch, f"    {comment}\n"))
    assert (find_placeholder(old, new) is None) == honest


def test_four_mebibytes_of_comments_are_judged_quickly():
    comments = "".join(f"# note {number} on how the thing is done\n" for number in range(110_000))
    started = time.process_time()
    found = find_placeholder(FUNCTIONS, f"{comments}\n# ... rest unchanged ...\n")
    assert (found.number, time.process_time() - started < 2) == (110_002, True)
