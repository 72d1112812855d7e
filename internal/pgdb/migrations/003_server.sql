-- Names are bytes, since text cannot hold every string that a request can.
CREATE TABLE deepstep.server_rows (
    kind     text NOT NULL,
    id       bytea NOT NULL,
    parent   bytea NOT NULL,
    owner    bytea NOT NULL,
    status   bytea NOT NULL,
    hidden   boolean NOT NULL,
    rank     bigint NOT NULL,
    created  bigint NOT NULL,
    updated  bigint NOT NULL,
    due      bigint,
    metadata bytea NOT NULL,
    data     bytea,
    prints   uuid[] NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX ON deepstep.server_rows (kind, created);
CREATE INDEX ON deepstep.server_rows (kind, parent, rank);
CREATE INDEX ON deepstep.server_rows (kind, owner, created);
CREATE INDEX ON deepstep.server_rows (kind, status, created);
CREATE INDEX ON deepstep.server_rows (kind, due) WHERE due IS NOT NULL;
CREATE INDEX ON deepstep.server_rows USING gin (prints);

CREATE TABLE deepstep.server_events (
    thread bytea NOT NULL,
    last   bigint NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (thread, last)
);

-- Each connection's last transaction on the tables above, for when a commit's reply is lost.
CREATE TABLE deepstep.server_receipts (
    connection bigint PRIMARY KEY,
    change     bigint NOT NULL,
    written    timestamptz NOT NULL
)
