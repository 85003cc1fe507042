params:
  input: work/export.csv
streams:
  rows:
    read: {file: "${input}"}
    time: ts
    write: lake
