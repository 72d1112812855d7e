CREATE TABLE deepstep.items (
    path    bytea NOT NULL,
    key     bytea NOT NULL,
    value   bytea NOT NULL,
    created bigint NOT NULL,
    updated bigint NOT NULL,
    ttl     bigint NOT NULL,
    expires bigint,
    vectors real[],
    PRIMARY KEY (path, key)
);
CREATE INDEX ON deepstep.items (expires) WHERE expires IS NOT NULL
