params:
  url: mqtt://127.0.0.1:1883
streams:
  events:
    read: {mqtt: {url: "${url}", topic: in}}
    time: ts
    lateness: 0s
    steps:
      - window: {every: 10ms}
      - stats: {temp_f: [mean, max]}
    write: [lake, {mqtt: {url: "${url}", topic: out}}]
