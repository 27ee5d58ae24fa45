"""Each kind of evidence names the faulty function of a recorded program."""

from pathlib import Path

from crumbs_core.model.kinds import parse_event
from crumbs_mcp._debugging.execution.symptoms import compared_texts


def names(summary):
    return [suspect.function for suspect in summary.suspects]


def reason(summary, function):
    return next(suspect.reason for suspect in summary.suspects if suspect.function == function)


def test_a_new_branch_comes_with_its_condition_and_values(suite):
    first = suite.summary("test_heavy").suspects[0]
    assert (first.file, first.function, first.line) == ("orders.py", "shipping", 9)
    assert "«weight > 30» was true with «{weight: 31}», unlike in 3 passing runs" in first.reason


def test_the_caller_of_a_leading_suspect_follows_it(suite):
    assert names(suite.summary("test_heavy"))[:2] == ["shipping", "total"]
    assert "called_suspect" in suite.kinds("test_heavy", "total")


def test_a_skipped_call_is_named_at_its_caller(suite):
    summary = suite.summary("test_single")
    assert names(summary) == ["place"]
    assert "«quantity > 1» was false" in summary.text
    assert {"missing_call", "missing_branch"} <= suite.kinds("test_single", "place")


def test_two_branches_that_passing_runs_take_only_apart(suite):
    first = suite.summary("test_both_reductions").suspects[0]
    assert first.function == "discount"
    assert "«member» was true" in first.reason and "«bulk» was true" in first.reason
    assert "no passing run has both" in first.reason


def test_the_function_that_failing_tests_share_comes_first_among_other_failures(suite):
    summary = suite.summary("test_saturday_order")
    assert names(summary)[0] == "weekday"
    assert "2 of 2 failing runs and 1 of 1 passing" in reason(summary, "weekday")


def test_none_is_followed_back_past_the_function_that_handed_it_on(suite):
    summary = suite.summary("test_new_country")
    assert set(names(summary)[:2]) == {"rate_of", "add_tax"}
    assert "returned null" in reason(summary, "rate_of")
    assert "unusual_value" in suite.kinds("test_new_country", "rate_of")
    assert "TypeError arose here" in reason(summary, "add_tax")


def test_the_wrong_part_of_an_asserted_text_is_traced_to_its_birth(suite):
    first = suite.summary("test_double_name").suspects[0]
    assert first.function == "initials" and 'first returned «"ABDE"»' in first.reason


def test_the_function_that_built_a_statement_comes_before_the_one_that_ran_it(served):
    summary = served.summary("/items -> 500")
    assert names(summary)[0] == "order_by"
    assert "on_stack" not in served.kinds("/items -> 500", "run_query")
    assert "traced.<locals>.inner" not in names(summary)
    assert 'ORDER BY group LIMIT 10"», which stands in the SQL' in reason(summary, "order_by")


def test_a_function_that_runs_its_own_odd_statement_is_its_source(served):
    first = served.summary("/search").suspects[0]
    assert first.function == "search_names" and 'is the source of the query «"SELECT name' in first.reason


def test_a_piece_of_sql_is_found_although_its_placeholder_was_rewritten(served):
    assert '«"price <> %(bound)s"», which stands in the SQL' in reason(served.summary("/priced/"), "comparison")


def test_a_part_of_a_reply_counts_against_its_maker_and_not_against_what_wraps_it(served):
    summary = served.summary("/pages/")
    assert names(summary)[0] == "page_link"
    assert '«"/items?page=0"», which stands in the reply' in reason(summary, "page_link")
    assert "birth" not in served.kinds("/pages/", "footer")


def test_a_function_that_handed_a_bad_value_on(suite):
    assert 'returned «"ABDE"» to letter' in reason(suite.summary("test_double_name"), "signature")


def test_a_new_input_and_a_word_of_the_url_lead_to_a_function(served):
    assert served.summary("/pages/").text.count("got the input 9, unlike similar passing runs") == 1
    assert "shared_word" in served.kinds("/search", "search_names")
    assert "shared_word" not in served.kinds("/pages/", "footer")


def test_the_exception_behind_a_refusal_is_named_and_its_handler_is_not(served):
    summary = served.summary("/sized/<int:size> -> 400")
    assert names(summary)[0] == "checked_size" and "TooLarge arose here" in reason(summary, "checked_size")
    assert not {"refuse", "size_error"} & set(names(summary))


def test_a_second_attempt_neither_hides_the_difference_nor_shows_the_warm_up(served):
    second, first = [row.id for row in served.library.list(limit=200) if "/label/" in row.title][:2]
    for attempt in (first, second):
        summary = served.library.summary(attempt)
        assert names(summary)[0] == "price_label" and "unlike in 3 passing runs" in summary.suspects[0].reason
        assert "not in app.config" not in summary.text


def test_code_that_reports_the_error_is_no_suspect(served):
    assert not {"report", "apology"} & set(names(served.summary("/items -> 500")))


def test_a_swallowed_exception_has_both_its_places(suite):
    summary = suite.summary("test_grouped_amount")
    assert set(names(summary)) == {"amount", "parse_amount"}
    assert "swallowed ValueError" in reason(summary, "amount") and "raised at orders.py:47" in reason(summary, "amount")
    assert "swallowed at orders.py:53" in reason(summary, "parse_amount")


def test_a_handler_that_raises_has_swallowed_nothing(suite):
    summary = suite.summary("test_stock[nib]")
    assert "LookupError arose here" in reason(summary, "stock_of") and "swallowed" not in summary.text


def test_another_result_for_equal_arguments(suite):
    assert "returned 7, where passing runs got 5" in reason(suite.summary("test_fee_afterwards"), "fee")


def test_a_function_that_changed_since_the_test_passed_comes_first(shop):
    shop.pytest("-k", "known_country", status=0)
    source = Path("orders.py")
    source.write_text(source.read_text().replace("return rate_of(country)", "return -rate_of(country)"))
    shop.pytest("-k", "known_country")
    first = shop.summary("test_known_country").suspects[0]
    assert first.function == "country_rate" and "changed since the last pass" in first.reason


def test_tests_that_passed_before_an_edit_elsewhere_are_still_peers(shop):
    shop.commit()
    shop.pytest("-k", "light", status=0)
    source = Path("orders.py")
    source.write_text(source.read_text().replace("day % 6", "day % 7"))
    shop.commit()
    shop.pytest("-k", "heavy")
    assert "unlike in 3 passing runs" in reason(shop.summary("test_heavy"), "shipping")


def test_an_earlier_run_of_the_suite_and_parallel_workers_change_nothing(shop):
    source = Path("orders.py")
    faulty = source.read_text()
    source.write_text(faulty.replace("day % 6", "day % 7"))
    shop.pytest("-k", "day", status=0)
    source.write_text(faulty)
    shop.pytest("-n", "2")
    for test in ("test_saturday_order", "test_sunday"):
        first = shop.summary(test).suspects[0]
        assert first.function == "weekday" and "2 of 2 failing runs" in first.reason


def test_unittest_names_the_sides_of_a_comparison_the_other_way_round():
    def sides(message):
        record = {"seq": 1, "id": "a", "ts": "2026-01-01T00:00:00Z", "kind": "exception", "name": "AssertionError"}
        return compared_texts(parse_event({**record, "data": {"message": message}}))

    for message in ("assert 'a...' == 'b...'\n  - wanted\n  + got", "'a...' != 'b...'\n- got\n+ wanted"):
        assert sides(message) == ("a...\ngot", "b...\nwanted")


def test_without_peers_the_stack_and_the_values_remain(shop):
    shop.pytest("-k", "new_country")
    summary = shop.summary("test_new_country")
    assert set(names(summary)[:2]) == {"rate_of", "add_tax"}
    assert "with no passing run" in summary.text
