"""No process is left, and no program met an error that it did not expect."""


def stopped_cleanly(evidence):
    yield from (f"a process is left: {each}" for each in evidence.processes_left)
    yield from (f"{name} exited with {code}" for name, code in evidence.exit_codes.items() if code)
    for name, log in evidence.logs.items():
        if "Traceback" in log:
            yield f"{name} logged a traceback: {log[log.index('Traceback') :][:3000]}"
