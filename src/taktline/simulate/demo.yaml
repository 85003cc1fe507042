# A packaging machine's drive, cut into strokes. Edit this file and run it again.
name: demo
triggers:
  stroke: {sawtooth: {signal: position, period: 360}}
streams:
  drive:
    read: {file: drive.csv}
    time: ts
    fields:
      position: {unit: degree, concept: axis position}
      current: {unit: A, concept: motor current}
    write: [lake]
  strokes:
    from: drive
    steps:
      - window: stroke
      - stats: {current: [mean, rms, max, crest]}
      - compute: {per_minute: "round(60000 / samples, 1)"}
    write: [lake]
