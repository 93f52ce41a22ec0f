-- A claim as read in each other version that contains it.
ALTER TABLE sightings RENAME TO claim_versions;

-- Ids that a claim had before, or has in other indexes.
CREATE TABLE aliases (
    id TEXT PRIMARY KEY,
    claim_row INTEGER NOT NULL REFERENCES claim_rows (row)
) STRICT, WITHOUT ROWID;
CREATE INDEX aliases_by_claim ON aliases (claim_row);

-- `scope` is what this reading's ids hash. `branch` is empty for the default one, and `sort_key`
-- orders the versions of one branch. All three are null in rows that format 1 wrote.
ALTER TABLE snapshots ADD COLUMN scope TEXT;
ALTER TABLE snapshots ADD COLUMN branch TEXT;
ALTER TABLE snapshots ADD COLUMN sort_key TEXT;
CREATE INDEX snapshots_by_scope ON snapshots (scope);
CREATE INDEX snapshots_by_hash ON snapshots (sha256, document_id);

-- A hash of the labels in a claim's row that its id leaves out.
ALTER TABLE claim_rows ADD COLUMN qualifier INTEGER;

CREATE VIEW former_ids AS
SELECT aliases.id AS former_id, c.id
FROM aliases
JOIN claim_rows AS c ON c.row = claim_row
WHERE NOT c.hidden;

DROP VIEW claims;
CREATE VIEW claims AS
SELECT
    c.id, s.subject, s.operation, s.metric, c.figure, c.figure_high, s.unit, c.value,
    CASE c.bound
        WHEN 0 THEN 'exact' WHEN 1 THEN 'up_to' WHEN 2 THEN 'at_least' WHEN 3 THEN 'about'
        ELSE 'range'
    END AS bound,
    s.statistic, s.baseline, s.gpu, s.gpu_variant, s.gpu_count, s.arch, s.vendor, s.dtype,
    shapes.axes AS shape, s.workload, s.context, c.details,
    CASE c.status
        WHEN 0 THEN 'current' WHEN 1 THEN 'superseded' WHEN 2 THEN 'retracted' ELSE 'removed'
    END AS status,
    nullif(rtrim(
        iif(c.flags & 1, 'no_baseline ', '') || iif(c.flags & 2, 'no_hardware ', '')
        || iif(c.flags & 4, 'no_shape ', '') || iif(c.flags & 8, 'best_case ', '')
        || iif(c.flags & 16, 'above_peak ', '') || iif(c.flags & 32, 'weak_baseline ', '')
        || iif(c.flags & 64, 'mixed_precision ', '') || iif(c.flags & 128, 'inconsistent ', '')
        || iif(c.flags & 256, 'revised ', '') || iif(c.flags & 512, 'misread ', '')
    ), '') AS flags,
    CASE c.verdict
        WHEN 1 THEN 'reproduced' WHEN 2 THEN 'not_reproduced' WHEN 3 THEN 'invalid'
        WHEN 4 THEN 'inconclusive' WHEN 5 THEN 'different_hardware' WHEN 6 THEN 'failed'
    END AS verdict,
    c.rerunnable,
    coalesce(s.measured_on, substr(json_extract(v.origin, '$.published_at'), 1, 10)) AS date,
    d.source, d.kind AS source_kind, json_extract(v.origin, '$.url') AS url, json_extract(v.origin, '$.path') AS path,
    json_extract(v.origin, '$.commit') AS "commit", s.measured_commit, v.sha256, c.line, c.page, c.pointer,
    c.quote, json_extract(v.origin, '$.license') AS license, s.method
FROM claim_rows AS c
JOIN series AS s ON s.id = c.series_id
JOIN snapshots AS v ON v.id = c.snapshot_id
JOIN documents AS d ON d.id = s.document_id
LEFT JOIN shapes ON shapes.id = c.shape_id
WHERE NOT c.hidden;
