"""A scoreboard shows each cell's newest commit."""

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.junit import junit
from tests.support.programs import until
from tests.support.repos import ONCE, suite_file, values


def test_neither_an_older_commit_nor_other_inputs_nor_a_failed_base_hide_the_tip(
    fleet, visit, repo
):
    commits = repo.with_history(100, 200, None, measure=ONCE, inputs={"size": "large"})
    name, visitor = fleet.add(repo), visit("read")
    address = f"/repos/{name}/-/scoreboard"

    def board_after(head, **fields):
        fleet.wait(fleet.submit(name, head=head, **fields))
        return visitor.read(address)

    board_after("main")
    board_after(commits[1])
    board = board_after(commits[0])
    assert f"at {commits[2][:10]}" in board
    assert f"stale {commits[1][:10]}" in board

    mended = repo.commit({"broken": "", "values": values(parse=300)})
    board = board_after("main")
    assert "head only" in board
    assert f"Figures from {mended[:10]}" in board
    assert "300 ns" in board

    repo.commit({"values": values(parse=7)})
    assert "300 ns" in board_after("main", inputs={"size": "tiny"})
    [other] = [each for each in visitor.links(address) if "inputs=" in each]
    assert "7 ns" in visitor.read(other)


def test_commits_that_were_pushed_away_leave_the_board(fleet, visit, repo):
    commits = repo.with_history(100, 150, None, sides="head", measure=ONCE)
    name, visitor = fleet.add(repo), visit("read")
    for head in (commits[1], "main"):
        fleet.wait(fleet.submit(name, head=head))
    repo.git("reset", "--quiet", "--hard", commits[0])
    fleet.wait(fleet.submit(name, head="main"))
    until(lambda: f"Figures from {commits[0][:10]}" in visitor.read(f"/repos/{name}/-/scoreboard"))
    assert f"at {commits[0][:10]}" in visitor.read(f"/repos/{name}/-/scoreboard")


def test_a_cell_without_an_agent_holds_back_no_other(fleet, visit, repo):
    keys = {"sides": "head", "measure": ONCE}
    [old] = repo.with_history(100, matrix={"kind": ["a", "b"]}, **keys)
    name, visitor = fleet.add(repo), visit("read")
    fleet.wait(fleet.submit(name, head="main"))
    matrix = {"kind": ["a", "b"], "include": [{"kind": "b", "runs-on": {"gpus": 64}}]}
    suite = suite_file(matrix=matrix, **keys)
    new = repo.commit({".benchfleet.yml": suite, "values": values(parse=150)})
    run_id = fleet.submit(name, head="main")
    until(lambda: fleet.job(run_id).state == pb.STATE_SUCCEEDED)

    [address] = [each for each in visitor.links(f"/runs/{run_id}") if "scoreboard?" in each]
    waiting = visitor.read(address)
    fleet.ctl("runs", "cancel", run_id)
    for state, board in {"queued": waiting, "cancelled": visitor.read(address)}.items():
        assert f"kind=b: {state} in the latest run" in board
        assert f"Figures from {new[:10]}" in board
        assert f"stale {old[:10]}" in board
        assert "150 ns 100 ns" in board


def test_changed_tests_are_named_by_cell_and_are_no_row_of_the_board(fleet, visit, repo):
    names = [f"<t{n:02}>" for n in range(12)]
    repo.with_change(
        base={"a.xml": junit(passed=names), "b.xml": junit(passed=names)},
        head={"a.xml": junit(failed=names), "b.xml": junit(passed=names[1:], failed=names[:1])},
        run="cat $MATRIX_KIND.xml",
        matrix={"kind": ["a", "b"]},
    )
    run = fleet.wait(fleet.submit(repo))
    visitor = visit("read")
    overview = visitor.read(f"/runs/{run.id}")
    board = visitor.read(f"/repos/{run.repository}/-/scoreboard?run={run.id}")
    for page in (overview, board):
        assert "kind=a: 12 tests newly failing Case::<t00>" in page
        assert "<t09> 2 more tests kind=b: 1 test newly failing Case::<t00>" in page
    assert "newly-failing" not in board
    assert "kind=b: gate failed in the latest run" in board
