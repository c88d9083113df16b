import locale
import threading
from string import Formatter

import pytest

import evalkit as ek
from evalkit.translation import (
    chosen_language,
    counted,
    in_this_language,
    language_names,
    speaking,
    translated,
)
from evalkit.translation.extraction import source_messages
from evalkit.translation.messages import read_catalogue


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


@pytest.mark.parametrize("language", language_names().keys() - {"en"})
def test_a_catalogue_translates_every_message_and_keeps_its_placeholders(language):
    source = {(each.context, forms(each.id)[0]) for each in source_messages() if each.id}
    entries = [each for each in read_catalogue(language) if each.id]
    done = {(each.context, forms(each.id)[0]) for each in entries if all(forms(each.string))}
    assert source == done, f"Run `python -m evalkit.translation {language}`, and translate the new messages."
    for each in entries:
        assert placeholders(forms(each.string)[-1]) == placeholders(forms(each.id)[-1]), each.id


@pytest.mark.parametrize(
    ("variables", "system", "expected"),
    [
        ({"LANG": "zh_CN.UTF-8"}, None, "zh"),
        ({"LANGUAGE": "zh_CN:en"}, None, "zh"),
        ({"LC_ALL": "C.UTF-8", "LANG": "zh_CN.UTF-8"}, None, "en"),
        ({"LANG": "de_DE.UTF-8"}, None, "en"),
        ({}, "Chinese (Simplified)_China", "zh"),
        ({}, None, "en"),
    ],
)
def test_the_locale_chooses_the_language(variables, system, expected, monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    monkeypatch.setattr(locale, "getlocale", lambda: (system, None))
    assert chosen_language() == expected
    assert counted(2, "row") == "2 rows"


def test_a_language_is_named_as_users_write_it():
    assert {chosen_language(name) for name in ("zh", "zh-CN", "ZH_Hans", "中文", "chinese")} == {"zh"}
    with pytest.raises(ek.EvalkitError, match=r"no language 'fr'.*'zh' \(中文\)"):
        chosen_language("fr")


def test_a_thread_keeps_the_language_of_its_work():
    said = []
    with speaking("zh"):
        thread = threading.Thread(target=in_this_language(lambda: said.append(counted(1200, "row"))))
    thread.start()
    thread.join()
    assert said == ["1,200 行"]


def test_an_error_is_raised_in_english_and_shown_in_chinese():
    with speaking("zh"):
        with pytest.raises(ek.EvalkitError, match="Did you mean 'fluency'") as raised:
            ek.evaluator("fluncy")
        shown = translated(str(raised.value))
    assert "'fluncy'" in shown and "'fluency'" in shown
    assert "Did you mean" not in shown and "评估器" in shown


def test_a_reason_that_an_earlier_version_stored_is_translated():
    stored = "Not supported (the source does not have the number 40): “It is $40.” No passage bears on it."
    with speaking("zh"):
        assert translated(stored) == "缺乏依据（资料中没有数字 40）：“It is $40.” 没有相关的段落。"
