CREATE SCHEMA IF NOT EXISTS deepstep;

CREATE TABLE deepstep.migrations (
    number  integer PRIMARY KEY,
    applied timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE deepstep.threads (
    id       text COLLATE "C" PRIMARY KEY,
    status   text NOT NULL,
    created  bigint NOT NULL,
    updated  bigint NOT NULL,
    metadata bytea NOT NULL,
    prints   uuid[] NOT NULL
);
CREATE INDEX ON deepstep.threads (updated DESC, id);
CREATE INDEX ON deepstep.threads (status, updated DESC, id);
CREATE INDEX ON deepstep.threads USING gin (prints);

-- The references keep a thread or a log from going missing while it has content.
CREATE TABLE deepstep.logs (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    thread    text COLLATE "C" NOT NULL REFERENCES deepstep.threads,
    namespace bytea NOT NULL,
    base      bigint NOT NULL,
    last      bigint NOT NULL
);
-- A deeply nested namespace is too long for an index entry.
CREATE UNIQUE INDEX ON deepstep.logs (thread, sha256(namespace));

CREATE TABLE deepstep.records (
    log  bigint NOT NULL REFERENCES deepstep.logs,
    seq  bigint NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (log, seq)
);

CREATE TABLE deepstep.leases (
    thread  text COLLATE "C" PRIMARY KEY,
    token   bigint NOT NULL,
    commits bigint NOT NULL,
    expires timestamptz NOT NULL
);

-- A commit is one statement, so a process that freezes holds no lock. Repeating it changes
-- nothing, and a copy that arrives after the next commit is refused. Edit i adds the
-- records after _ends[i - 1] up to _ends[i]. The result is false if the lease is lost.
CREATE FUNCTION deepstep.commit_batch(
    _thread text, _token bigint, _commit bigint, _lease interval, _delete boolean,
    _created bigint, _updated bigint, _metadata bytea, _prints uuid[],
    _namespaces bytea[], _froms bigint[], _bases bigint[], _ends integer[], _seqs bigint[], _data bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    _log bigint;
    _added integer := 0;
BEGIN
    UPDATE deepstep.leases SET commits = _commit, expires = clock_timestamp() + _lease
    WHERE thread = _thread AND token = _token AND commits <= _commit;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    IF _delete THEN
        DELETE FROM deepstep.records WHERE log IN (SELECT id FROM deepstep.logs WHERE thread = _thread);
        DELETE FROM deepstep.logs WHERE thread = _thread;
        DELETE FROM deepstep.threads WHERE id = _thread;
    ELSIF _metadata IS NOT NULL THEN
        -- 'stopped' is what a crash must leave behind.
        INSERT INTO deepstep.threads VALUES (_thread, 'stopped', _created, _updated, _metadata, _prints)
        ON CONFLICT (id) DO UPDATE
        SET status = 'stopped', created = _created, updated = _updated, metadata = _metadata, prints = _prints;
    END IF;

    FOR i IN 1 .. coalesce(cardinality(_namespaces), 0) LOOP
        UPDATE deepstep.logs SET base = _bases[i], last = coalesce(_seqs[_ends[i]], 0)
        WHERE thread = _thread AND sha256(namespace) = sha256(_namespaces[i]) RETURNING id INTO _log;
        IF FOUND THEN
            DELETE FROM deepstep.records WHERE log = _log AND seq >= _froms[i];
        ELSE
            INSERT INTO deepstep.logs (thread, namespace, base, last)
            VALUES (_thread, _namespaces[i], _bases[i], coalesce(_seqs[_ends[i]], 0)) RETURNING id INTO _log;
        END IF;
        IF _ends[i] = _added THEN
            DELETE FROM deepstep.logs WHERE id = _log;
        ELSE
            INSERT INTO deepstep.records SELECT _log, * FROM unnest(_seqs[_added + 1 : _ends[i]], _data[_added + 1 : _ends[i]]);
        END IF;
        _added := _ends[i];
    END LOOP;
    RETURN true;
END
$$
