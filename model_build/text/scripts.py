"""The scripts that pages are drawn in: their languages, and their fonts among Debian's."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from model_build.data.annotations import BadData

_FONTS = Path("/usr/share/fonts")


@dataclass(frozen=True)
class Script:
    """Fonts are patterns of file names, separated by spaces. Each is drawn equally often."""

    name: str
    languages: str
    """The locales whose message catalogues give the words. With none, letters are random."""
    fonts: str
    held_out_fonts: str
    """Families that training never sees."""
    hands: str = ""
    """Fonts that resemble handwriting."""
    held_out_hands: str = ""
    square: bool = False
    """Its characters fill squares, and may be set in columns."""


_EUROPEAN = (
    "NotoSans-* NotoSerif-* DejaVuSans* DejaVuSerif* LiberationSans-* LiberationSerif-* "
    "LiberationMono-* FreeSerif* FreeMono* Roboto* OldStandard-* NimbusSans* C059-* P052-* "
    "URWGothic-* URWBookman-*"
)
_EUROPEAN_HELD_OUT = "OpenSans-* LinLibertine_R[.IZ]* LinBiolinum_R*"
_ITALICS = "Z003-* NotoSerif-Italic* OldStandard-Italic* LiberationSerif-Italic*"
_NOTO_CJK = "NotoSansCJK-* NotoSerifCJK-*"

KNOWN = (
    Script(
        "Latin",
        "en_GB en_CA de fr es pl vi",
        f"{_EUROPEAN} GNUTypewriter* OCRB.otf ComicNeue-* NimbusMonoPS-* LiberationSans-*",
        f"{_EUROPEAN_HELD_OUT} PT[SFM][57]*",
        "dkg* Breip* BecauseWe* DancingScript-* Ecolier-court* femkeklaver* Humor-Sans* Kristi* "
        "Delphine* Z003-* kiloji.ttf",
        "Rufscript* SteveHand* KaushanScript-*",
    ),
    Script("Cyrillic", "ru uk", _EUROPEAN, f"{_EUROPEAN_HELD_OUT} PT[SFM][57]*", _ITALICS),
    Script("Greek", "el", f"{_EUROPEAN} GFSDidot*", f"{_EUROPEAN_HELD_OUT} GFSNeohellenic*"),
    Script(
        "Arabic",
        "ar fa",
        "NotoNaskhArabic-* NotoSansArabic-* NotoKufiArabic-* Amiri-* DejaVuSans.ttf FreeSerif.ttf "
        "ae_[AFKN]* ae_[PRST]*",
        "KacstOne* Scheherazade-* Harmattan-*",
        "NotoNastaliqUrdu-* Amiri-*Slanted*",
    ),
    Script(
        "Hebrew",
        "he",
        "NotoSansHebrew-* NotoSerifHebrew-* FrankRuehlCLM-* Miriam*CLM-* KeterYG-* SimpleCLM-* "
        "Shofar* DejaVuSans.ttf LiberationSans-* LiberationSerif-* FreeSans.ttf",
        "DavidCLM-* HadasimCLM-* NachlieliCLM-*",
    ),
    Script(
        "Devanagari",
        "hi mr",
        "NotoSansDevanagari-* NotoSerifDevanagari-* Lohit-Devanagari* Gargi* nakula* FreeSerif.ttf",
        "AnnapurnaSIL-* Sarai*",
    ),
    Script(
        "Chinese", "zh_CN zh_TW", f"{_NOTO_CJK} gkai00mp*", "gbsn00lp* wqy-microhei*", square=True
    ),
    Script("Japanese", "ja", f"{_NOTO_CJK} ipaexg*", "ipaexm* MTLmr3m*", "kiloji*", square=True),
    Script(
        "Korean",
        "ko",
        f"{_NOTO_CJK} UnBatang* UnDotum* UnGraphic* UnGungseo* UnDinaru*",
        "NanumGothic* NanumMyeongjo* NanumSquare*",
        "UnPilgi*",
        square=True,
    ),
)


def _in_noto(names: str) -> tuple[Script, ...]:
    """Each name may have a language after a colon."""
    scripts = []
    for name, _, language in (each.partition(":") for each in names.split()):
        fonts = f"NotoS*[sf]{name}-*"
        scripts.append(Script(name, language, fonts, fonts))
    return tuple(scripts)


_WIDELY_WRITTEN = _in_noto(
    "Thai:th Tamil:ta Georgian:ka Armenian:hy Telugu:te Malayalam:ml Myanmar:my Gujarati:gu "
    "Kannada:kn Sinhala:si Oriya:or Lao Ethiopic Khmer"
)
FOREIGN = (
    *3 * _WIDELY_WRITTEN,
    *7 * _in_noto("Tibetan:dz"),  # It hangs from a line, as Devanagari does.
    *_in_noto(
        "Syriac Thaana Mongolian CanadianAboriginal Tifinagh Javanese Yi Vai OlChiki Glagolitic "
        "Cherokee NKo Adlam Avestan Batak Brahmi Buginese Chakma HanifiRohingya KayahLi Lepcha "
        "Medefaidrin NewTaiLue Osmanya PahawhHmong Shavian Tagalog TaiLe Wancho Ahom BassaVah "
        "Bhaiksuki Buhid CaucasianAlbanian Cypriot Deseret Duployan Elbasan Elymaic Grantha "
        "GunjalaGondi Hanunoo Hatran InscriptionalPahlavi InscriptionalParthian Kaithi Kharoshthi "
        "Khojki LinearB Mahajani Manichaean Marchen MasaramGondi MendeKikakui Meroitic Miao "
        "Nabataean NyiakengPuachueHmong OldHungarian OldNorthArabian OldPermic OldSogdian "
        "OldSouthArabian OldTurkic Osage Palmyrene PauCinHau Phoenician PsalterPahlavi Runic "
        "Samaritan Sogdian SoraSompeng TaiTham Takri Tirhuta WarangCiti Yezidi Multani"
    ),
)
"""The network learns to tell these from the known scripts, and not which way up they go."""
VALIDATION = _in_noto("Coptic Khudawadi MeeteiMayek Mro Newa Rejang Saurashtra Tagbanwa")
"""Kept out of training, to choose the reader's thresholds on."""
UNSEEN = _in_noto("Bengali:bn Gurmukhi:pa Balinese Bamum Cham Limbu Mandaic Sundanese TaiViet")
"""Kept out of training, to measure what happens with a script that the network never saw."""


@cache
def font_files(pattern: str) -> list[Path]:
    files = sorted(
        path for path in _FONTS.rglob(pattern) if path.suffix in (".ttf", ".otf", ".ttc")
    )
    if not files:
        raise BadData(f"No font {pattern} in {_FONTS}. See docs/text.md.")
    return files
