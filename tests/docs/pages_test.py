"""The reference has every public name, and every link leads somewhere."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TYPE = re.compile(r"(?:class|struct|concept|using) (\w+)\b(?!::)")
FUNCTION_OR_VALUE = re.compile(r"(\w+)(?:\(|\{| =)")


def public_names(header):
    """clang-format starts a line with a letter or a bracket only to declare a namespace's member."""
    spaces = []
    for line in header.read_text().splitlines():
        if opened := re.match(r"namespace (\S+) \{", line):
            spaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            spaces.pop()
        elif re.match(
            r"(?!template|struct detail)[a-z\[]", line
        ) and "detail" not in str(spaces):
            line = re.sub(r"\[\[.*?\]\] |//.*", "", line)
            if found := TYPE.search(line) or FUNCTION_OR_VALUE.search(line):
                yield "::".join([*spaces, found[1]]).removeprefix("rondo::")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


class Pages(unittest.TestCase):
    def test_the_reference_has_every_public_name(self):
        names = {
            name
            for header in ROOT.glob("include/**/*.hpp")
            for name in public_names(header)
        }
        self.assertLessEqual(
            {"allreduce", "mpi::attach", "train::shards", "sum"}, names
        )
        listed = set(
            re.findall(r"`([\w:]+)`", (ROOT / "docs/reference.md").read_text())
        )
        self.assertEqual(names - listed, set())

    def test_links_lead_somewhere(self):
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
            for path, anchor in re.findall(
                r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose
            ):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))


if __name__ == "__main__":
    unittest.main()
