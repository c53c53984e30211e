"""What the database says while a campaign runs. Each question waits out an outage."""

import threading

import psycopg

from benchfleet_coordinator.store.engines import LEADER_LOCK


class DatabaseObserver:
    """A read-out of the campaign's database, on a connection of its own."""

    def __init__(self, url, threads):
        self._url, self._threads = url, threads
        self._connection = None
        self._lock = threading.Lock()

    def close(self):
        if self._connection:
            self._connection.close()

    def busy_agents(self):
        return self._column(
            "SELECT name FROM agents JOIN attempts ON agent_id = agents.id "
            "WHERE finished_at IS NULL ORDER BY name"
        )

    def agent_printing(self, run_id):
        """The agent that holds the run's job, once that has stored some of its build's log."""
        return self._column(
            "SELECT name FROM agents JOIN attempts ON agent_id = agents.id "
            "JOIN jobs ON jobs.id = job_id "
            "WHERE run_id = %s AND finished_at IS NULL AND stored_bytes > 400",
            run_id,
        )

    def live_attempts_on(self, agent):
        return self._column(
            "SELECT attempts.id FROM agents JOIN attempts ON agent_id = agents.id "
            "WHERE name = %s AND finished_at IS NULL",
            agent,
        )

    def reasons_for_retries(self, run_id):
        return self._column(
            "SELECT lost_because FROM attempts JOIN jobs ON jobs.id = job_id WHERE run_id = %s",
            run_id,
        )

    def unfinished_jobs(self):
        return self._column("SELECT id FROM jobs WHERE state IN ('queued', 'running')")

    def is_idle(self):
        return not self._column(
            "SELECT id FROM runs WHERE finished_at IS NULL "
            "UNION ALL SELECT id FROM deliveries WHERE due_at IS NOT NULL "
            "UNION ALL SELECT subject FROM outbox WHERE due_at IS NOT NULL"
        )

    def leaders(self):
        return self._column(
            "SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid) "
            "WHERE locktype = 'advisory' AND objid::bigint = %s AND granted "
            "AND datname = current_database()",
            LEADER_LOCK,
        )

    def end_connections(self, rng):
        """Terminate about half of the coordinators' database connections."""
        theirs = self._column(
            "SELECT pid FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name LIKE %s",
            "coordinator-%",
        )
        chosen = rng.sample(theirs, (len(theirs) + 1) // 2)
        self._column("SELECT pg_terminate_backend(pid) FROM unnest(%s::int[]) pid", chosen)

    def _column(self, query, *values):
        def answer():
            with self._lock:
                try:
                    if self._connection is None or self._connection.closed:
                        self._connection = psycopg.connect(self._url, autocommit=True)
                    return [[row[0] for row in self._connection.execute(query, values)]]
                except psycopg.OperationalError:
                    return None

        [column] = self._threads.until("PostgreSQL to answer", answer)
        return column
