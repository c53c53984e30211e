"""`benchctl agents`."""

import typer

from benchctl.commands.options import AgentName, Json, connect
from benchctl.output.terminal import print_json, say
from benchfleet_shared.runtime.cli import new_app

app = new_app(
    name="agents", help="List and manage the agents, which run the jobs.", no_args_is_help=True
)


@app.command("list")
def list_agents(ctx: typer.Context, as_json: Json = False) -> None:
    """List the agents."""
    from benchctl.output.listings import print_agents
    from benchfleet_shared.reports import run_json

    agents = connect(ctx).agents()
    if as_json:
        print_json([run_json.agent(each) for each in agents])
    elif agents:
        print_agents(agents)
    else:
        how = "Start benchfleet-agent with a token from `benchctl tokens create --role join`."
        say(f"No agents. {how}", stderr=True)


@app.command()
def show(ctx: typer.Context, name: AgentName, as_json: Json = False) -> None:
    """Show an agent's state, hardware and settings."""
    from benchctl.output.listings import print_agent
    from benchfleet_shared.reports import run_json

    agent = connect(ctx).agent(name)
    if as_json:
        print_json(run_json.agent(agent))
    else:
        print_agent(agent)


@app.command()
def drain(ctx: typer.Context, name: AgentName) -> None:
    """Give an agent no new jobs. It finishes its current one."""

    agent = connect(ctx).drain_agent(name)
    after = f" after run {agent.run_id}" if agent.run_id else ""
    say(f"{agent.name} takes no more work{after}.", stderr=True)


@app.command()
def resume(ctx: typer.Context, name: AgentName) -> None:
    """Let a drained agent take jobs again."""

    agent = connect(ctx).resume_agent(name)
    say(f"{agent.name} takes work again.", stderr=True)


@app.command()
def remove(ctx: typer.Context, name: AgentName) -> None:
    """Remove an agent from the fleet.

    Its credential is revoked, and its current job goes back to the queue.
    """

    connect(ctx).remove_agent(name)
    say(f"Removed {name}.", stderr=True)
