"""Which rows, columns and labels forest finds in a CSV file."""

import unittest

from forest_test import ForestTest

ROWS = "1.5,red,a\n7.5,blue,b\n" * 20


class Csv(ForestTest):
    def learn(self, train, flags="", test=None):
        (self.folder / "train.csv").write_text(train, encoding="utf-8")
        (self.folder / "test.csv").write_text(test or train, encoding="utf-8")
        rows = self.predict(1, f"--input train.csv --test test.csv --trees 9 {flags}")
        return [row["predicted"] for row in rows]

    def test_a_missing_label_is_as_an_empty_cell(self):
        for word in ["", "NA", "NaN", "nan", "#N/A", "NULL", "?"]:
            with self.subTest(word):
                self.learn(f"x,label\n1,a\n2,{word}\n3,b")
                self.assertIn(
                    "2 training rows, 3 test rows, 1 features, 2 classes", self.output
                )
                self.assertIn("no label: 1, the first in line 3", self.output)
                self.assertIn(" of 2)", self.output)
        for word, flags in [("NA", "--text label"), ("None", ""), ("-", "")]:
            self.learn(f"x,label\n1,a\n2,{word}\n3,b", flags)
            self.assertIn("3 classes", self.output)

    def test_two_spellings_of_a_label_are_refused_and_of_a_category_noted(self):
        clean, slip = "x,c,label\n" + ROWS, "x,c,label\n1.5,red,A\n" + ROWS
        for train, test in [(slip, clean), (clean, slip)]:
            self.learn(train, "--text label", test)
            self.assertIn("3 classes" if train is slip else "2 classes", self.output)
            self.check_refused(
                "--input train.csv --test test.csv",
                "'A' and 'a' differ only in case",
                ranks=1,
            )
        self.learn(clean + "1.5,Red,a\n")
        self.assertIn("column 'c', 'Red' and 'red' differ only in case", self.output)

    def test_units_and_totals_are_left_out_and_reported(self):
        for text, warning in [
            ("x,c,label\ncm,name,class\n" + ROWS, "as units, from line 2"),
            ("x,c,label\n" + ROWS + "Total,20,40\n", "as a total, from line 42"),
            ("x,c,label\n" + ROWS + ",Total,all\n", "as a total, from line 42"),
        ]:
            with self.subTest(warning):
                self.assertEqual(self.learn(text), ["a", "b"] * 20)
                self.assertIn(
                    "40 training rows, 40 test rows, 2 features, 2 classes", self.output
                )
                errors = (self.folder / "errors").read_text()
                self.assertIn(f"train.csv: 1 row left out {warning}", errors)

    def test_columns_by_position(self):
        for test in ["7.5,blue,b\n1.5,red,a\n", "7.5,blue\n1.5,red\n"]:
            self.assertEqual(self.learn(ROWS, "--label 3", test), ["b", "a"])
            self.assertIn("40 training rows, 2 test rows, 2 features", self.output)
        found = self.learn(
            "x,c,kind\n" + ROWS, "--label 3 --ignore 2", "kind,x\nb,7.5\n"
        )
        self.assertEqual(found, ["b"])
        self.assertIn("accuracy 1 ", self.output)

    def test_headers_of_pandas_and_r(self):
        for header, index in [
            ("1952,,label", ""),
            (",0,1,label", "9,"),
            ('"x","c","label"', '"9",'),
        ]:
            with self.subTest(header):
                rows = [index + row for row in ROWS.split()]
                self.assertEqual(
                    self.learn("\n".join([header, *rows])), ["a", "b"] * 20
                )
                self.assertIn("2 features", self.output)

    def test_accents_match_however_they_are_composed(self):
        train = "x,label\n" + "\u00e9,a\ne,b\ne,b\n" * 20
        self.assertEqual(self.learn(train, test="x\ne\u0301\n"), ["a"])

    def test_what_is_open_is_refused(self):
        (self.folder / "words.csv").write_text("red,a\nblue,b\n")
        (self.folder / "rows.csv").write_text(ROWS)
        (self.folder / "short.csv").write_text("1.5,a\n")
        for flags, reason in {
            "words.csv --label 2": "give --header or --no-header",
            "rows.csv": "no column is named 'label'",
            "rows.csv --label 2 --test short.csv": "both files need the same columns",
        }.items():
            self.check_refused(f"--input {flags}", reason, ranks=1)


if __name__ == "__main__":
    unittest.main()
