"""The words of a "rest unchanged" comment, in the languages that people most often chat in."""

import re


def _any_of(spaced: str, unspaced: str) -> re.Pattern[str]:
    """In `spaced` each entry is a whole word, where `_` joins two and `~` is any ending. `unspaced` match anywhere."""
    words = "|".join(spaced.split()).replace("_", r"[\s-]+").replace("~", r"\w*")
    return re.compile(rf"(?<!\w)(?:{words})(?!\w)|{'|'.join(unspaced.split())}")


UNCHANGED = _any_of(
    r"""
    unchanged unmodified untouched unaltered intact omitted elided truncated snip snipped brevity not_shown
    as_is as_before as_above as_it_was as_they_were as_previously as_in_the_original no_changes? not_changed
    (?:remains?|stays?|is|are|exactly)_(?:the_)?same (?:goes|go|remains?|stays?|continues?)_here
    unverändert~ unveraendert~ wie_(?:zuvor|vorher|bisher|gehabt) bleib~_gleich ausgelassen weggelassen gekürzt
    inchangé~ inchange~ sans_(?:changement|modification)~ comme_avant identiques? omis omise~
    sin_(?:cambio|modifica)~ igual~ iguais omitid~ como_antes no_cambia~ inalterad~ sem_(?:altera|mudan)~ o_mesmo
    invariat~ immutat~ come_prima uguale omess~ ongewijzigd~ onveranderd~ hetzelfde weggelaten
    oförändra~ uændre~ uendre~ ennallaan bez_zmian beze_změn~ változatlan neschimbat~ değişmedi değişmeden aynı
    без_изменени~ без_змін не_измен~ не_меня~ как_(?:раньше|было|прежде) прежн~ опущен~
    không_(?:thay_)?đổi giữ_nguyên tidak_berubah tetap_sama
    """,
    r"""
    不变 不變 未变 未變 未修改 未更改 保持原 省略 同上 変更なし 変更無し 変更しない 変更ありません そのまま 同じ
    변경\s?없 동일 그대로 생략 अपरिवर्तित वैसा\sही पहले\sजैसा تغيير كما\sه تغییر ללא\sשינוי เหมือนเดิม
    """,
)
REST = _any_of(
    r"""
    rest remainder remaining existing previous original others? everything_else all_else
    restlich~ übrig~ bestehend~ bisherig~ vorhanden~ ander~ reste restant~ existant~ autres
    resto demás demais existente~ otr[oa]s outr[oa]s esistent~ rimanent~ altr[ie] overige bestaande
    resten øvrig~ övrig~ loput reszta pozostał~ zbytek többi restul kalan~ mevcut
    остальн~ остаток существующ~ решта інш~ còn_lại sisa~ lainnya
    """,
    """
    其余 其餘 其他 其它 剩余 剩餘 现有 現有 原有 以下 残り 既存 その他 나머지 기존 이하
    बाकी शेष باقي بقية بقیه שאר ที่เหลือ
    """,
)
CODE = _any_of(
    r"""
    code files? functions? methods? class classes implementations? imports tests contents? config configuration
    script module components? document sections? styles logic lines body routes handlers definitions
    codes datei funktionen methoden klasse inhalt~ fichier fonctions méthodes classe contenu
    código codigo archivo arquivo funciones funções métodos clase contenido conteúdo codice funzioni metodi
    bestand functies kod koden kodu kódu filen pliku funkcje dosya~ код коду кода файл~ функци~ метод~ mã kode
    """,
    """
    代码 代碼 程式 文件 檔案 函数 函數 方法 内容 內容 部分 コード ファイル 関数 メソッド
    코드 파일 함수 कोड الكود الملف کد הקוד โค้ด
    """,
)
GONE = _any_of(
    "removed deleted dropped deprecated todo fixme entfernt supprimé~ eliminad~ removid~ rimoss~ verwijderd удал~",
    "删除 刪除 削除 삭제",
)
"""A comment that says that the code has gone is honest, unless it also calls it unchanged."""
MOVED = _any_of("moved verschoben déplacé~ movid~ spostat~ перенес~", "移至 移到 移動 이동")
"""Code can be moved and unchanged."""
TO_BE_BRIEF = _any_of(
    """
    brevity conciseness to_save_(?:space|tokens) for_(?:space|length) to_keep_(?:it|this)_short not_repeat~
    kürze platzgründen brièveté concision brevedad brevidade brevità beknoptheid краткост~
    """,
    "简洁 簡潔 篇幅 간결",
)
"""No word makes up for these."""
AND_SO_ON = re.compile(r"\W*(?:etc|usw|and so (?:on|forth)|keep \w+ ?(?:\.\.+|through) ?\w+)\W*")
"""As the whole of a comment."""
_SOURCE = r"rest|remain\w+|code|functions?|methods?|class\w*|imports|tests|routes|styles|logic|lines|body"
_NO_SOURCE = rf"(?!.*\b(?:{_SOURCE})\b)"
LABEL = re.compile(
    r"\W*(?:(?:keep|preserve|retain|others?|existing|previous|original)\b"
    rf"{_NO_SOURCE}(?!.*\b(?:implementations?|here|above|below|same)\b)"
    r"|(?:load|read|open|check|find|list|copy|merge|skip|ignore|reuse|restore|replace|overwrite|remove|delete|update"
    r"|append|back up|save|call|run|handle|process|parse|compare|if|when|do not|don't|never)\b)"
)
"""Without a word for "unchanged", it is an everyday title for the lines below it."""
BEHAVIOUR = re.compile(
    rf"^\W*(?:leave|return|pass|fall back|use)\b{_NO_SOURCE}"
    r"|\b(?:inputs?|outputs?|values?|arguments?|requests?|results?|callers?|characters?|bytes) (?:is|are|stay|remain)"
)
"""It tells what the program does with its data, not what became of its text."""
