"""The calls that set up and operate an installation."""

from collections.abc import Iterable, Iterator, Sequence

from benchctl.client.connection import ControlConnection
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import control_pb2 as pb

_AUDIT_PAGE_SIZE = 1000


class AdminClient(ControlConnection):
    """The part of `Client` for tokens, repositories, secrets, agents, audits and backups."""

    def create_token(
        self, role: Role, *, name: str = "", repositories: Iterable[str] = ()
    ) -> pb.CreateTokenResponse:
        """Creates a token. Its secret is in the response, and cannot be read again."""
        request = pb.CreateTokenRequest(
            role=enum_number(role, pb.Role), name=name, repositories=repositories
        )
        return self._call(self._stub.CreateToken, request)

    def tokens(self) -> Sequence[pb.Token]:
        return self._call(self._stub.ListTokens, pb.ListTokensRequest()).tokens

    def revoke_token(self, token: str) -> pb.Token:
        """Revokes the token that has this id, name or secret."""
        return self._call(self._stub.RevokeToken, pb.RevokeTokenRequest(token=token))

    def add_repository(self, name: str, url: str, link: str | None = None) -> pb.Repository:
        request = pb.AddRepositoryRequest(name=name, url=url, link=link)
        return self._call(self._stub.AddRepository, request, slow=True)

    def repositories(self) -> Sequence[pb.Repository]:
        return self._call(self._stub.ListRepositories, pb.ListRepositoriesRequest()).repositories

    def update_repository(
        self,
        name: str,
        *,
        public: bool | None = None,
        new_name: str | None = None,
        url: str | None = None,
        link: str | None = None,
    ) -> pb.Repository:
        """Changes the settings that are not None."""
        request = pb.UpdateRepositoryRequest(
            name=name, public=public, new_name=new_name, url=url, link=link
        )
        return self._call(self._stub.UpdateRepository, request, slow=bool(url or link))

    def remove_repository(self, name: str) -> None:
        """Unregisters a repository and deletes its secrets. Its results are kept."""
        self._call(self._stub.RemoveRepository, pb.RemoveRepositoryRequest(name=name))

    def set_secret(self, repository: str, name: str, value: str) -> pb.Secret:
        request = pb.SetSecretRequest(repository=repository, name=name, value=value)
        return self._call(self._stub.SetSecret, request)

    def secrets(self, repository: str) -> Sequence[pb.Secret]:
        """Lists a repository's secrets, without their values."""
        request = pb.ListSecretsRequest(repository=repository)
        return self._call(self._stub.ListSecrets, request).secrets

    def remove_secret(self, repository: str, name: str) -> None:
        request = pb.RemoveSecretRequest(repository=repository, name=name)
        self._call(self._stub.RemoveSecret, request)

    def send_test_message(
        self, repository: str, secret: str | None = None
    ) -> Sequence[pb.TestMessage]:
        """Sends a notification to the address in `secret`, or to each that the suites name."""
        request = pb.SendTestMessageRequest(repository=repository, secret=secret or "")
        return self._call(self._stub.SendTestMessage, request, slow=True).messages

    def agents(self) -> Sequence[pb.Agent]:
        return self._call(self._stub.ListAgents, pb.ListAgentsRequest()).agents

    def agent(self, name_or_id: str) -> pb.Agent:
        return self._call(self._stub.GetAgent, pb.AgentRequest(agent=name_or_id))

    def drain_agent(self, name_or_id: str) -> pb.Agent:
        """Lets the agent finish its job, and gives it no other until `resume_agent`."""
        return self._call(self._stub.DrainAgent, pb.AgentRequest(agent=name_or_id))

    def resume_agent(self, name_or_id: str) -> pb.Agent:
        return self._call(self._stub.ResumeAgent, pb.AgentRequest(agent=name_or_id))

    def remove_agent(self, name_or_id: str) -> None:
        """Revokes the agent's credential, and puts its job back in the queue."""
        self._call(self._stub.RemoveAgent, pb.AgentRequest(agent=name_or_id))

    def deliveries(self, *, limit: int | None = None) -> Sequence[pb.Delivery]:
        """Lists the events received from the forge, newest first."""
        request = pb.ListDeliveriesRequest(limit=limit or 0)
        return self._call(self._stub.ListDeliveries, request).deliveries

    def outbox(self) -> Sequence[pb.OutboxMessage]:
        """Lists the comments, checks and publications that are not sent yet, oldest first."""
        return self._call(self._stub.ListOutbox, pb.ListOutboxRequest()).messages

    def audit_log(self, *, limit: int) -> Sequence[pb.AuditEntry]:
        """Lists up to `limit` approvals and admins' actions, newest first."""
        entries: list[pb.AuditEntry] = []
        while len(entries) < limit:
            request = pb.ListAuditRequest(
                limit=min(limit - len(entries), _AUDIT_PAGE_SIZE),
                before=entries[-1].id if entries else 0,
            )
            page = self._call(self._stub.ListAudit, request).entries
            if not page:
                break
            entries += page
        return entries

    def backup(self) -> Iterator[pb.BackupData]:
        """Yields a tar file in chunks, and the name of each blob that is missing from it."""
        return self._stream(self._stub.Backup, pb.BackupRequest())
