import pytest

from fewlabel.errors import FewlabelError
from fewlabel.files.options import AmbiguousFileError
from fewlabel.files.reading import read_table
from fewlabel.files.writing import write_table

CLASSES = [
    ("cp1251", ["жалоба", "вопрос", "отзыв"]),
    ("cp1251", ["да", "нет", "спам"]),
    ("cp1250", ["stížnost", "vrácení", "příjem"]),
    ("cp1250", ["płatność", "wysyłka", "zamówienie"]),
    ("cp1252", ["Rückgabe", "Größe", "später"]),
    ("cp1252", ["réclamation", "négatif", "reçu"]),
    ("cp1252", ["£5", "don’t", "25°C"]),
    ("cp1253", ["παράπονο", "ερώτηση", "επείγον"]),
    ("cp1254", ["hızlı teslimat", "sipariş", "hayır"]),
    ("cp1255", ["תלונה", "שאלה", "דחוף"]),
    ("cp1256", ["شكوى", "سؤال", "عاجل"]),
    ("cp874", ["ร้องเรียน", "คำถาม", "ด่วน"]),
    ("gbk", ["订单没有到达", "问题", "申请退款"]),
    ("cp950", ["訂單沒有到達", "問題", "申請退款"]),
    ("cp932", ["はい", "いいえ", "質問"]),
    ("cp949", ["아니오", "질문", "환불"]),
]


def todo(labels):
    return "row,text,label\r\n" + "".join(f"{row},my card is late,{label}\r\n" for row, label in enumerate(labels))


@pytest.mark.parametrize(("encoding", "classes"), CLASSES)
def test_a_few_class_names_among_english_are_read_and_exported_right(read, tmp_path, encoding, classes):
    table = read(todo([*classes, *[""] * 17]).encode(encoding))
    assert table.text("label")[:3] == classes
    assert todo(classes).encode(encoding).decode(table.encoding) == todo(classes)
    write_table(table, tmp_path / "out.csv")
    assert classes[0] in (tmp_path / "out.csv").read_text("utf-8-sig")


def test_the_only_foreign_words_may_come_late(read):
    assert read(todo([*["ok"] * 20_000, "жалоба", "вопрос"]).encode("cp1251")).text("label")[-1] == "вопрос"


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "Омск"), ("gbk", "退款"), ("cp1250", "wysyłka")])
def test_a_toss_up_is_refused_with_its_choices(read, encoding, word):
    content = todo([word, ""]).encode(encoding)
    with pytest.raises(AmbiguousFileError, match=rf"'{word}'.*--encoding") as refusal:
        read(content)
    readings = [read(content, **choice).text("label")[0] for choice in refusal.value.choices]
    assert readings == [word, word.encode(encoding).decode("cp1252")]


@pytest.mark.parametrize("words", ["£5", "½ 25°C µg", "naïve", "België Italië", "Genève Málaga Montréal", "Café €"])
def test_a_few_western_words_or_signs_are_read_with_a_note_that_shows_one(read, words):
    table = read(todo(words.split()).encode("cp1252"))
    assert table.text("label") == words.split()
    assert table.notes == [f"Read {table.path.name} as cp1252. If {words.split()[0]!r} is garbled, give --encoding."]


@pytest.mark.parametrize("mark", ["\ufeff", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_is_read_with_or_without_its_mark(read, encoding, mark):
    table = read((mark + todo(["нет", "😀"])).encode(encoding))
    assert (table.columns[0], table.text("label"), table.notes) == ("row", ["нет", "😀"], [])


def test_a_known_code_page_yields_to_unicode(read):
    for encoding in ("cp1251", "utf-8", "utf-16"):
        path = read(todo(["нет"]).encode(encoding), encoding=encoding).path
        table = read_table(path, code_page="cp1251")
        assert (table.text("label"), table.encoding) == (["нет"], encoding)


@pytest.mark.parametrize("stray", [b"\x81", b"\x9d"])
def test_a_stray_byte_is_refused_with_its_line_and_an_encoding_that_works(read, stray):
    content = todo(["très déçu de la réponse"] * 40).encode("cp1252") + b"40,W%badek,a\r\n" % stray
    with pytest.raises(AmbiguousFileError, match=r"Line 42 .* cp1252.*--encoding latin-1"):
        read(content)
    assert read(content, encoding="latin-1").text("label")[0] == "très déçu de la réponse"


def test_utf8_with_a_damaged_line_is_refused_with_that_line(read):
    with pytest.raises(AmbiguousFileError, match=r"Line 4 .* UTF-8.*--encoding"):
        read(todo(["négatif", "reçu"]).encode() + "2,x,café\r\n".encode("cp1252"))


def test_a_named_encoding_is_not_second_guessed(read):
    assert read(todo(["жалоба"]).encode("cp1251"), encoding="windows-1252").text("label") == ["æàëîáà"]
    with pytest.raises(FewlabelError, match=r"Line 2 .* utf-8"):
        read(todo(["жалоба"]).encode("cp1251"), encoding="utf-8")


def test_public_cases(shared):
    assert "Москва" in read_table(shared("cases/russian.csv")).text("город")
    with pytest.raises(AmbiguousFileError, match="Line 31"):
        read_table(shared("cases/films.csv"))
