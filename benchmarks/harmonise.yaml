params:
  input: work/events.jsonl
  out: work/out.jsonl
  url: mqtt://127.0.0.1:1883
  source: {file: "${input}"}
  sink: {file: "${out}"}
variants:
  lake: {sink: lake}
  mqtt: {source: {mqtt: {url: "${url}", topic: in}}}
  relay:
    source: {mqtt: {url: "${url}", topic: in}}
    sink: {mqtt: {url: "${url}", topic: out}}
streams:
  events:
    read: ${source}
    time: ts
    lateness: 0s
    steps:
      - rename: {sensor.id: sensor_id, temp_f: temperature}
      - drop: [sensor, counter]
      - convert: {temperature: {from: degF, to: degC}}
      - set: {line: L1}
    write: ${sink}
