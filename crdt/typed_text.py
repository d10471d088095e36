"""What people type: whether it shows at all, and how to quote it back to them."""

import re
import reprlib
import unicodedata

# Unicode's default-ignorable code points outside the categories below, and three symbols drawn as nothing.
_BLANK = re.compile(
    "[\u115f\u1160\u2065\u2800\u3164\uffa0\ufff0-\ufff8\ufffc\U0001d159\U000e0000-\U000e0fff]"
)
_NO_INK_ALONE = "Cc", "Cf", "Mn", "Me", "Zs", "Zl", "Zp"
_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxlist, _BRIEF.maxdict, _BRIEF.maxstring = 2, 3, 2, 48


def is_blank(text: str) -> bool:
    """Whether nothing in it can be seen. Never for validation: it depends on the version of Unicode."""
    return all(unicodedata.category(character) in _NO_INK_ALONE for character in _BLANK.sub("", text))


def quoted(value: object) -> str:
    """For an error message: short and on one line, however long or deep the value."""
    try:
        return _BRIEF.repr(value)
    except ValueError:  # Python spells no number of thousands of digits.
        return "far too large"
