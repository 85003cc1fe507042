import subprocess

import pytest
from servers import HOST, Mosquitto, free_port, program, wait_until
from shop import event

import taktline


def test_a_topic_is_heard_and_its_pipeline_runs_without_showing_the_password(shop, monkeypatch):
    passwords = shop.folder / "passwords"
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", passwords, "op", "s3c/ret"], check=True
    )
    config = f"allow_anonymous false\npassword_file {passwords}"
    with Mosquitto(shop.folder / "broker", config) as broker:
        broker.login = ("op", "s3c/ret")
        for n in range(2):
            broker.publish(f"plant/m{n}", [event(n, n=n)], retain=True)
        found = taktline.inspect(f"mqtt://op:s3c%2Fret@{HOST}:{broker.port}/plant/#", seconds=0.5)
        assert [field.name for field in found.tables[0].fields] == ["n", "topic"]
        assert "s3c" not in repr(found) and "session_expiry" not in found.yaml
        monkeypatch.setenv("MQTT_PASSWORD", "s3c/ret")
        shop.write("p.yaml", found.yaml)
        with shop.running() as pipeline:
            wait_until(lambda: pipeline.summary.rows_in == 2)
        assert shop.column("inspected.data") == [0, 1]
        with pytest.raises(taktline.Unavailable, match="password") as refusal:
            taktline.inspect(f"mqtt://op:guess@{HOST}:{broker.port}/plant/#")
        assert "guess" not in str(refusal.value)


def test_messages_without_stamps_get_their_time_of_arrival(shop):
    with Mosquitto(shop.folder / "broker") as broker:
        broker.publish("oven", ["21.5"], retain=True)
        [table] = taktline.inspect(broker.url, topic="oven", seconds=0.3).tables
    assert (table.time.kind, table.sample["value"].to_list()) == ("arrival", [21.5])


def test_silence_and_an_absent_broker_are_told_apart(shop):
    silence = pytest.raises(taktline.InputError, match=r"no message came within 0\.3 s")
    with Mosquitto(shop.folder / "broker") as broker, silence:
        taktline.inspect(f"{broker.url}/quiet", seconds=0.3)
    with pytest.raises(taktline.Unavailable, match="refused"):
        taktline.inspect(f"mqtt://{HOST}:{free_port()}/quiet")


def test_a_url_whose_password_has_no_evident_end_is_refused_unshown():
    with pytest.raises(taktline.PipelineError, match="%2F") as refusal:
        taktline.inspect(f"mqtt://op:hid/den@{HOST}/plant")
    assert "hid" not in str(refusal.value)
