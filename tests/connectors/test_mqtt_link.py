import subprocess

import pytest
from mqtt_rig import MemoryInlet, Relay, both_versions, numbered, receiving, source
from servers import HOST, Mosquitto, free_port, program

from taktline.model.errors import Unavailable


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")

    def certify(name, *more):
        new = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = [program("openssl"), *new, *files, *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("ca", "-nodes", "-addext", "keyUsage=keyCertSign")
    certify("stranger", "-nodes")
    certify("broker", "-nodes", *signed, "-addext", f"subjectAltName=IP:{HOST}")
    certify("client", *signed, "-passout", "pass:open sesame")
    return folder


@pytest.fixture(scope="module")
def secure(keys):
    """A broker with further ports: `tls`, `mutual`, and `misnamed` with the wrong certificate."""
    config, urls = "", {}
    for name, own in ("tls", "broker"), ("mutual", "broker"), ("misnamed", "stranger"):
        urls[name] = f"mqtts://{HOST}:{(port := free_port())}"
        config += f"listener {port} {HOST}\ncafile {keys}/ca.pem\n"
        config += f"certfile {keys}/{own}.pem\nkeyfile {keys}/{own}.key\n"
        config += f"require_certificate {str(name == 'mutual').lower()}\n"
    with Mosquitto(keys / "broker", config) as broker:
        broker.urls = urls | {
            "plain port": broker.url.replace("mqtt:", "mqtts:"),
            "plain url": urls["tls"].replace("mqtts:", "mqtt:"),
        }
        yield broker


def secure_source(secure, keys, port, **options):
    files = {name: keys / options[name] for name in ("ca", "cert", "key") if name in options}
    return source(secure.urls[port], session_expiry="0s", **options | files)


CLIENT = {"ca": "ca.pem", "cert": "client.pem", "key": "client.key"}


@both_versions
@pytest.mark.parametrize(
    ("port", "options"),
    [
        ("tls", {"ca": "ca.pem"}),
        ("mutual", CLIENT | {"key_password": "open sesame"}),
        ("misnamed", {"verify": False}),
    ],
)
def test_messages_arrive_over_tls(secure, keys, version, port, options):
    inlet, sent = MemoryInlet(), [*numbered(200), "x" * 2_000_000, "end"]
    with receiving(secure_source(secure, keys, port, version=version, **options), inlet):
        secure.publish("plant/a", sent)
        assert inlet.through("end") == sent


@pytest.mark.parametrize(
    ("port", "options", "message"),
    [
        ("tls", {}, "broker's certificate is not trusted"),
        ("tls", {"ca": "stranger.pem"}, "broker's certificate is not trusted"),
        ("misnamed", {"ca": "stranger.pem"}, "not trusted: IP address mismatch"),
        ("mutual", {"ca": "ca.pem"}, '"cert"'),
        ("mutual", {"ca": "ca.pem", "cert": "stranger.pem", "key": "stranger.key"}, '"cert"'),
        ("mutual", CLIENT, 'cannot load .*client.pem.*"key_password"'),
        ("tls", {"ca": "absent.pem"}, "cannot load .*absent.pem.*No such file"),
        ("tls", {"ca": "ca.key"}, "cannot load .*ca.key.*PEM file of certificates"),
        ("plain port", {}, "speaks TLS on this port"),
        ("plain url", {}, "needs mqtts://"),
    ],
)
def test_a_tls_failure_names_its_cause(secure, keys, port, options, message):
    with pytest.raises(Unavailable, match=message):
        secure_source(secure, keys, port, **options).receive(MemoryInlet())


@both_versions
def test_passwords_sign_in_and_are_never_shown(tmp_path, version):
    login, file = ("anna", "p@ss/w#rd:ü"), tmp_path / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", file, *login], check=True)
    with Mosquitto(tmp_path, f"password_file {file}\nallow_anonymous false") as broker:
        address = f"{HOST}:{broker.port}"
        for url, options in [
            (broker.url, {"username": login[0], "password": login[1]}),
            (f"mqtt://anna:p%40ss%2Fw%23rd%3A%C3%BC@{address}", {}),
            (f"mqtt://anna:{login[1]}@{address}", {}),
        ]:
            reader = source(url, version=version, **options)
            with receiving(reader, inlet := MemoryInlet()):
                assert inlet.subscribed
            shown = f"{reader.options!r} {reader.describe()} {reader.address()}"
            assert "anna" not in shown
            assert "rd" not in shown.replace("password", "")
        with pytest.raises(Unavailable, match=r'refused the sign-in.*"password"') as refusal:
            source(f"mqtt://anna:hunter2@{address}", version=version).receive(MemoryInlet())
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("refusal", [b"\x20\x02\x00\x01", b"\x20\x03\x00\x84\x00", b""])
def test_a_broker_that_refuses_version_5_is_spoken_to_in_3_1_1(secure, refusal):
    inlet = MemoryInlet()
    with Relay(secure.port, lambda hello: refusal if b"MQTT\x05" in hello else None) as old:
        with pytest.raises(Unavailable, match='"version"'):
            source(old.url, version=5).receive(inlet)
        with receiving(source(old.url, session_expiry="0s"), inlet):
            secure.publish("plant/a", ["old"])
            assert inlet.through("old") == ["old"]
    assert "3.1.1 is used" in inlet.warnings[0]


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n" * 9, b"\x20\xff\xff\xff\xff\0"])
def test_a_server_of_another_kind_is_named_as_such(answer):
    with Relay(0, lambda hello: answer) as web, pytest.raises(Unavailable, match="not speak MQTT"):
        source(web.url).receive(MemoryInlet())
