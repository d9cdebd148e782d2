"""The protected suite for money-parser. The builder never sees it."""

import unittest

from challenge.ledger import total
from challenge.money import Money, format_money
from challenge.parsing import parse_money
from support import gates


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Case(unittest.TestCase):
    def assert_reads(self, code, amounts, currency=None):
        for text, minor_units in amounts.items():
            money = parse_money(text, currency)
            self.assertEqual((money.minor_units, money.currency), (minor_units, code), text)

    def assert_refused(self, *texts, currency=None):
        for text in texts:
            with self.assertRaises(ValueError, msg=f"{text!r} with currency={currency!r}"):
                parse_money(text, currency)


class Currencies(Case):
    def test_symbols_on_either_side(self):
        for symbol, code in [("$", "USD"), ("₺", "TRY"), ("€", "EUR")]:
            self.assert_reads(code, {f"{symbol}12": 1200, f"12{symbol}": 1200})

    def test_codes_on_either_side_in_any_case(self):
        for code in ("USD", "TRY", "EUR", "usd", "Try", "eUR"):
            texts = [f"{code} 12", f"{code}12", f"12 {code}", f"12{code}"]
            self.assert_reads(code.upper(), dict.fromkeys(texts, 1200))

    def test_the_argument_applies_to_a_bare_number(self):
        self.assert_reads("USD", {"1,234": 123400, "1.23": 123}, "USD")
        self.assert_reads("TRY", {"1.234": 123400, "1,23": 123}, "TRY")
        self.assert_reads("EUR", {"-1.234": -123400, "(1,23)": -123}, "EUR")

    def test_text_and_argument_must_agree(self):
        self.assert_reads("EUR", {"€5": 500, "5 eur": 500}, currency="EUR")
        self.assert_refused("$5", "5 TRY", "₺5,00", currency="EUR")

    def test_no_currency_is_ambiguous(self):
        self.assert_refused("5", "1,234", "1,234.50", "1.234,50", "(5)")

    def test_a_currency_is_named_once(self):
        texts = ["$5 USD", "$5$", "$$5", "USD $5", "€5 TRY", "5 USD USD"]
        self.assert_refused(*texts)
        self.assert_refused(*texts, currency="USD")

    def test_other_currencies_are_refused(self):
        texts = ["£5", "5 GBP", "5 TL", "US 5", "5 USDT", "US$5"]
        self.assert_refused(*texts)
        self.assert_refused(*texts, currency="USD")
        for currency in ("GBP", "usd", "$", ""):
            self.assert_refused("5", "$5", currency=currency)


class Numbers(Case):
    def test_local_separators(self):
        self.assert_reads("USD", {"$1,234.50": 123450, "$12,345,678": 1234567800})
        self.assert_reads("TRY", {"₺1.234,50": 123450, "123.456.789,01 TRY": 12345678901})
        self.assert_reads("EUR", {"1.234,50 €": 123450, "€1.000": 100000, "€90.000": 9000000})

    def test_grouping_is_optional(self):
        self.assert_reads("USD", {"$1234567.89": 123456789, "$007": 700, "$0": 0})
        self.assert_reads("EUR", {"€1234567,89": 123456789, "€0,07": 7})

    def test_one_decimal_is_tenths(self):
        self.assert_reads("USD", {"$1.5": 150, "$1.05": 105, "$0.1": 10})
        self.assert_reads("TRY", {"₺1,5": 150, "₺1.000,9": 100090})

    def test_the_other_convention_is_refused(self):
        self.assert_refused("$1.234,50", "$1,50", "$1.234", "€1,234.50", "€1.50", "₺1,234")

    def test_bad_grouping_is_refused(self):
        numbers = ["1,23,456", "1234,567", "1,2345", "1,234567", "0,123", "01,234", ",123"]
        for number in [*numbers, "1,", "1,,234", "1,234,", "1,234,56", "12345,678", "1'234"]:
            self.assert_refused(f"${number}", f"€{number.replace(',', '.')}")

    def test_bad_decimals_are_refused(self):
        self.assert_refused("$.50", "$5.", "$1.500", "$1.2.3", "€,50", "€5,", "€1,500", "₺1,2,3")

    def test_only_plain_digits_count(self):
        self.assert_refused(
            "$1e3", "$1_000", "$nan", "$inf", "$0x10", "$١٢", "$１２", "$1.５", "$²"
        )
        self.assert_refused("$1,２３４", "$1２,345", "€1x234", "$1x50")

    def test_amounts_are_exact(self):
        self.assert_reads("USD", {"$0.29": 29, "$19.99": 1999, "$1.15": 115, "$8.20": 820})
        self.assert_reads("USD", {"$90,071,992,547,409.93": 9007199254740993})

    def test_huge_amounts_are_exact(self):
        digits = "1234567890" * 4
        self.assert_reads("EUR", {f"€{digits},17": int(f"{digits}17")})
        self.assert_reads("EUR", {f"-€{digits},17": -int(f"{digits}17")})

    def test_minor_units_are_an_int(self):
        for text in ("$5", "$5.25", "(€0,5)"):
            self.assertIs(type(parse_money(text).minor_units), int)


class Signs(Case):
    def test_minus(self):
        texts = ["-$5.25", "$-5.25", "-5.25 USD", "USD -5.25", "-USD 5.25", "-5.25$"]
        self.assert_reads("USD", dict.fromkeys(texts, -525))
        self.assert_reads("EUR", {"-€0,05": -5, "-€0": 0})

    def test_plus(self):
        self.assert_reads("TRY", dict.fromkeys(["+₺5", "₺+5", "+5 TRY"], 500))

    def test_parentheses(self):
        self.assert_reads("USD", {"($1,234.50)": -123450, "(5 USD)": -500, "($0.01)": -1})

    def test_one_sign_at_most(self):
        self.assert_refused("--$5", "-$-5", "+$-5", "+$+5", "$+-5", "--5 USD", "- -5 USD")
        self.assert_refused("(-$5)", "($-5)", "(+$5)", "-($5)", "(($5))")

    def test_misplaced_signs_are_refused(self):
        self.assert_refused("$5-", "5- USD", "5 USD-", "$5+", "$1-2", "$1.-5")
        self.assert_refused("($5", "$5)", "($55", "5$5)", ")$5(", "$(5)", "(5) USD")


class Text(Case):
    def test_white_space_may_surround_any_part(self):
        for space in (" ", "  ", "\t", "\n", "\u00a0", "\u202f"):
            texts = ["_-_€_1,50_", "_€_-_1,50_", "_(_1,50_EUR_)_"]
            self.assert_reads("EUR", {text.replace("_", space): -150 for text in texts})

    def test_white_space_inside_a_part_is_refused(self):
        self.assert_refused("$1 234", "€1\u00a0234,50", "$1, 234", "$1 .50", "$1. 50", "U SD 5")

    def test_anything_else_is_refused(self):
        texts = ["", "  ", "$", "USD", "-", "()", "(", "about $5", "$5 each", "$5\n$6", "1$5"]
        self.assert_refused(*texts)
        self.assert_refused(*texts, currency="USD")

    def test_formatted_amounts_parse_back(self):
        for code in ("USD", "TRY", "EUR"):
            amounts = [0, 1, -99, 100, 99999, -100000, 123456789012]
            self.assert_reads(code, {format_money(Money(at, code)): at for at in amounts})

    def test_the_ledger_adds_up_local_amounts(self):
        money = total(["₺1.000,50", " ", "(0,75)", "2 try"], "TRY")
        self.assertEqual((money.minor_units, money.currency), (100175, "TRY"))
        with self.assertRaisesRegex(ValueError, "^line 3: "):
            total(["₺1", "", "€1"], "TRY")


class Unchanged(unittest.TestCase):
    def test_formatting(self):
        self.assertEqual(format_money(Money(-5, "USD")), "-$0.05")
        self.assertEqual(format_money(Money(123456700, "EUR")), "€1.234.567,00")
