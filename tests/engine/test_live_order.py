import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from taktline.engine.order.live import LiveOrder
from taktline.model.batch import Batch
from taktline.model.state import pack, unpack
from taktline.model.time import INSTANT, SECOND

YEAR = 365 * 86400


class Line:
    """A live order with clocks that the test moves. Times are in seconds; rows are numbered."""

    def __init__(self, lateness=1, idle=None):
        self.options = ("key",), lateness * SECOND, idle and idle * SECOND
        self.now, self.count = 1, 0
        self.out, self.late, self.rejected, self.progress = [], [], [], {}
        self.order = self._fresh()

    def _fresh(self):
        return LiveOrder(*self.options, lambda: self.now * SECOND, lambda: self.now * SECOND)

    def restart(self):
        state, self.order = pack(self.order.snapshot()), self._fresh()
        self.order.restore(unpack(state))

    def send(self, *times, key="a"):
        self.send_rows([(key, time) for time in times])

    def send_rows(self, rows):
        numbered = [(t * SECOND, k, n) for n, (k, t) in enumerate(rows, self.count)]
        self.count += len(rows)
        schema = {"time": INSTANT, "key": pl.String, "n": pl.Int64}
        self._note(self.order.take(Batch(pl.DataFrame(numbered, schema, orient="row")), None))

    def wait(self, seconds, connected=True):
        self.now += seconds
        self._note(self.order.tick(0 if connected else None))

    def _note(self, ordered):
        kinds = ordered.batch.frame, ordered.late, ordered.rejected
        for numbers, frame in zip((self.out, self.late, self.rejected), kinds, strict=True):
            numbers += frame["n"].to_list() if frame is not None and frame.height else []
        if ordered.batch.progress is not None:
            seconds = ordered.batch.progress.with_columns(pl.col("time").dt.epoch("s"))
            self.progress |= dict(seconds.rows())


ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), max_size=30)


def fed(line, rows, cuts):
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        line.send_rows(rows[start:end])
        line.restart()
    return line


@given(ROWS, st.integers(0, 4), st.lists(st.integers(0, 30), max_size=4).map(sorted))
def test_it_agrees_with_the_rule_applied_row_by_row(rows, lateness, cuts):
    greatest, late = {}, []
    for n, (key, time) in enumerate(rows):
        late += [n] if time < greatest.get(key, 0) - lateness else []
        greatest[key] = max(greatest.get(key, 0), time)
    line = fed(Line(lateness), rows, cuts)
    assert line.late == late
    for key, high in greatest.items():
        due = [n for n, (k, t) in enumerate(rows) if k == key and t <= high - lateness]
        wanted = sorted(set(due) - set(late), key=lambda n: (rows[n][1], n))
        assert [n for n in line.out if rows[n][0] == key] == wanted
    assert len(line.out) + len(late) + line.order.held == len(rows)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([0, 1, 5, YEAR, 2 * YEAR]))),
    st.lists(st.integers(0, 20), max_size=4).map(sorted),
)
def test_jumps_are_judged_alike_wherever_batches_are_cut(rows, cuts):
    whole, cut = fed(Line(), rows, []), fed(Line(), rows, cuts)
    for kind in ("out", "late", "rejected"):
        assert sorted(getattr(cut, kind)) == sorted(getattr(whole, kind))


def test_rows_stamped_years_ahead_make_no_other_row_late():
    line = Line(0)
    line.send(9 * YEAR, 1, 2, 3, 9 * YEAR, 9 * YEAR, 4, 5, 6)
    assert (line.out, line.late, line.rejected) == ([1, 2, 3, 6, 7, 8], [], [0, 4, 5])


def test_a_jump_that_the_next_rows_confirm_is_followed():
    line = Line(0)
    line.send(1, YEAR, YEAR + 1, YEAR + 2, YEAR + 3)
    assert (line.out, line.rejected) == ([0, 1, 2, 3, 4], [])


def test_a_lone_row_after_a_weekend_goes_on_once_its_key_is_quiet():
    line = Line(idle=10)
    line.send(1)
    line.now = 3 * 86400
    line.send(line.now)
    line.wait(11)
    assert line.out == [0, 1]


def test_a_quiet_key_follows_the_clock_while_others_go_on():
    line = Line()
    line.send(100)
    line.wait(59)
    line.send(500, key="b")
    assert line.out == []
    line.wait(6)
    assert (line.out, line.progress) == ([0], {"a": 105, "b": 499})


def test_no_key_is_quiet_while_its_source_is_away():
    line = Line()
    line.send(100)
    line.wait(3600, connected=False)
    line.send(99)
    assert (line.out, line.late) == ([1], [])


def test_a_gateway_that_sends_in_bursts_is_given_three_pauses():
    line = Line()
    line.send(0)
    line.wait(50)
    line.send(50)
    line.wait(149)
    assert line.out == [0]
    line.wait(2)
    assert line.out == [0, 1]
