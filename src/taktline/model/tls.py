"""The TLS options that connectors share."""

from typing import TYPE_CHECKING, Self

from pydantic import SecretStr, model_validator

from taktline.model.errors import Unavailable
from taktline.model.options import LocalPath, OptionError, Settings

if TYPE_CHECKING:
    import ssl


class TlsOptions(Settings):
    """A base for the options of a client. The server's certificate and name are verified."""

    ca: LocalPath | None = None
    """A PEM file with the authorities to trust, in place of the system's."""

    cert: LocalPath | None = None
    """A PEM file with this client's certificate, for a server that asks for one."""

    key: LocalPath | None = None
    """A PEM file with the private key of `cert`, unless that file holds it too."""

    key_password: SecretStr | None = None
    """The password of an encrypted key."""

    verify: bool = True
    """If false, any server is believed, and whoever is in between can read along."""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if (self.key or self.key_password) and not self.cert:
            raise OptionError('a key needs its certificate. Add "cert".', ("key",))
        if self.ca and not self.verify:
            raise OptionError('"ca" has no effect with "verify: false". Remove one.', ("ca",))
        return self

    def refuse_tls_files(self, scheme: str) -> None:
        """For an address without TLS: raise OptionError if the options suggest that it has."""
        if given := next((name for name in ("ca", "cert") if getattr(self, name)), None):
            raise OptionError(
                f'"{given}" is for TLS, which this address lacks. Begin it with {scheme}://.',
                (given,),
            )

    def tls_context(self) -> "ssl.SSLContext":
        """Read the files anew, so renewed ones are used. Raises Unavailable for a bad one."""
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError as error:
            raise Unavailable(
                f'cannot load "{self.ca}": {tls_cause(error)}. '
                'Let "ca" name a PEM file of certificates.'
            ) from error
        if not self.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if self.cert:
            # Without any password, OpenSSL would ask for one at the terminal.
            password = self.key_password.get_secret_value() if self.key_password else ""
            try:
                context.load_cert_chain(self.cert, self.key, password)
            except OSError as error:
                raise Unavailable(
                    f'cannot load "{self.cert}" with the key in "{self.key or self.cert}": '
                    f'{tls_cause(error)}. Check "cert", "key" and "key_password".'
                ) from error
        return context


def tls_cause(error: OSError) -> str:
    """What went wrong with a socket or a certificate, without the library's codes."""
    if why := getattr(error, "verify_message", None):
        return str(why).rstrip(".")
    if code := getattr(error, "reason", None):
        return str(code).lower().replace("_", " ")
    return error.strerror or str(error)
