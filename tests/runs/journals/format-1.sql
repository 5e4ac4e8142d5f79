PRAGMA application_id = 1195463749;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,
    path TEXT,
    status TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (run_id, seq)
) WITHOUT ROWID
;
INSERT INTO "events" VALUES('kept',1,'run',NULL,'running',1.79823350106971192362e+09);
INSERT INTO "events" VALUES('kept',2,'task','ask','running',1.79823350109391427035e+09);
INSERT INTO "events" VALUES('kept',3,'try','ask','unfinished',1.79823350116868734363e+09);
INSERT INTO "events" VALUES('kept',4,'try','ask','rejected',1.79823350117508196826e+09);
INSERT INTO "events" VALUES('kept',5,'try','ask','unfinished',1.79823350118518114097e+09);
INSERT INTO "events" VALUES('kept',6,'try','ask','accepted',1.79823350118574309345e+09);
INSERT INTO "events" VALUES('kept',7,'task','ask','accepted',1.79823350118591594693e+09);
INSERT INTO "events" VALUES('kept',8,'task','each','running',1.79823350120375037193e+09);
INSERT INTO "events" VALUES('kept',9,'task','each[0]','accepted',1.79823350121230149268e+09);
INSERT INTO "events" VALUES('kept',10,'task','each[1]','accepted',1.79823350121862649917e+09);
INSERT INTO "events" VALUES('kept',11,'task','each','accepted',1.79823350123309969907e+09);
INSERT INTO "events" VALUES('kept',12,'task','ok','waiting',1.79823350125009775168e+09);
INSERT INTO "events" VALUES('kept',13,'run',NULL,'waiting',1.79823350126130080219e+09);
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workflow TEXT NOT NULL,
    file TEXT NOT NULL,
    status TEXT NOT NULL,
    error TEXT,
    steps TEXT NOT NULL,
    choices TEXT NOT NULL,
    forked_from TEXT,
    cancel_requested INTEGER NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    claimed DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL
);
INSERT INTO "runs" VALUES('kept','kept','/project/workflow.yml','waiting',NULL,'[{"id": "ask", "kind": "prompt", "description": "", "after": []}, {"id": "each", "kind": "value", "description": "", "after": ["ask"]}, {"id": "ok", "kind": "human", "description": "", "after": ["each"]}]','{"models": [], "base_url": null, "concurrency": null, "environment_model": null, "environment_base_url": null, "allow_host": false, "temporal": null, "files": {}, "served": false}',NULL,0,1.79823350105115294453e+09,1.79823350105115294453e+09,2.09996938705444335937e-01);
CREATE TABLE scores (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (run_id, name)
);
INSERT INTO "scores" VALUES('kept','exact',1.0);
CREATE TABLE tasks (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    parent TEXT,
    step TEXT NOT NULL,
    item INTEGER,
    round INTEGER,
    role TEXT NOT NULL,
    status TEXT NOT NULL,
    format TEXT,
    items INTEGER,
    again INTEGER NOT NULL,
    work_digest TEXT,
    gate_digest TEXT,
    cache_key TEXT,
    started DOUBLE PRECISION NOT NULL,
    finished DOUBLE PRECISION,
    error TEXT,
    value TEXT,
    document TEXT,
    given TEXT,
    PRIMARY KEY (run_id, path)
);
INSERT INTO "tasks" VALUES('kept','',NULL,'',NULL,NULL,'workflow','running',NULL,NULL,0,NULL,NULL,NULL,1.79823350105115294453e+09,NULL,NULL,NULL,NULL,'{}');
INSERT INTO "tasks" VALUES('kept','ask','','ask',NULL,NULL,'task','accepted','json',NULL,0,'f0d3508718df6b4580e70a03faf0839d','dda9d011d15d15c255cfbb2c0c62a2b9',NULL,1.79823350109373593331e+09,1.79823350118563318258e+09,NULL,'7',NULL,NULL);
INSERT INTO "tasks" VALUES('kept','each','','each',NULL,NULL,'items','accepted',NULL,2,0,'92fc92bb98782efa926153e03697f2dc',NULL,NULL,1.79823350119684815411e+09,1.7982335012329621315e+09,NULL,NULL,NULL,'[0, 1]');
INSERT INTO "tasks" VALUES('kept','each[0]','each','each',0,NULL,'task','accepted','json',NULL,0,'92fc92bb98782efa926153e03697f2dc','08cd22b5a204983834f18cc5d07daa39',NULL,1.79823350121161770818e+09,1.79823350121212339395e+09,NULL,'"é0"',NULL,NULL);
INSERT INTO "tasks" VALUES('kept','each[1]','each','each',1,NULL,'task','accepted','json',NULL,0,'92fc92bb98782efa926153e03697f2dc','08cd22b5a204983834f18cc5d07daa39',NULL,1.79823350121802043918e+09,1.79823350121846795078e+09,NULL,'"é1"',NULL,NULL);
INSERT INTO "tasks" VALUES('kept','ok','','ok',NULL,NULL,'task','waiting',NULL,NULL,0,'fecc141d89f94404f0f763a6210996d1',NULL,NULL,1.79823350124874854088e+09,NULL,NULL,NULL,NULL,'"Go on?"');
CREATE TABLE tries (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    top_step TEXT NOT NULL,
    model TEXT,
    attempt INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    decoding TEXT,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    usd DOUBLE PRECISION,
    inherited INTEGER NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION,
    violations TEXT NOT NULL,
    fixes TEXT NOT NULL,
    error TEXT,
    messages TEXT,
    reply TEXT,
    text TEXT,
    reasoning TEXT,
    log TEXT
);
INSERT INTO "tries" VALUES(1,'kept','ask','ask','scripted:/project/replies.yml',1,'rejected','free',0,0,0.0,0,1.79823350116810297969e+09,2.3835000320104882121e-05,'[{"path": "", "rule": "no-document", "message": "the reply holds no document; give one JSON integer", "line": null, "column": null}]','[]',NULL,'[{"role": "user", "content": "Reply with only one JSON document, in this form:\ninteger\n\nName a number."}]','seven',NULL,NULL,NULL);
INSERT INTO "tries" VALUES(2,'kept','ask','ask','scripted:/project/replies.yml',1,'accepted','free',0,0,0.0,0,1.79823350118487048148e+09,1.27989997054100967943e-05,'[]','[]',NULL,'[{"role": "user", "content": "Reply with only one JSON document, in this form:\ninteger\n\nName a number."}, {"role": "assistant", "content": "seven"}, {"role": "user", "content": "That reply was rejected:\n- the reply holds no document; give one JSON integer\n\nReply again with the whole corrected answer, and nothing else."}]','7',NULL,NULL,NULL);
INSERT INTO "tries" VALUES(3,'kept','each[0]','each',NULL,1,'accepted',NULL,0,0,NULL,0,1.7982335012118279934e+09,2.610683441162109375e-04,'[]','[]',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tries" VALUES(4,'kept','each[1]','each',NULL,1,'accepted',NULL,0,0,NULL,0,1.79823350121817469599e+09,2.558231353759765625e-04,'[]','[]',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE INDEX runs_by_age ON runs (created);
CREATE INDEX tasks_by_parent ON tasks (run_id, parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_by_cache_key ON tasks (cache_key) WHERE cache_key IS NOT NULL;
CREATE INDEX tries_by_task ON tries (run_id, path);
CREATE VIEW results AS
SELECT t.run_id, r.workflow, t.path, t.step, t.item, t.round, t.value, t.document, t.finished
FROM tasks t JOIN runs r ON r.id = t.run_id
WHERE t.status = 'accepted' AND t.value IS NOT NULL AND t.path <> '';
CREATE VIEW outputs AS
SELECT t.run_id, r.workflow, t.given AS inputs, t.value, t.document, t.finished
FROM tasks t JOIN runs r ON r.id = t.run_id
WHERE t.status = 'accepted' AND t.path = '';
CREATE VIEW calls AS
SELECT t.run_id, r.workflow, t.path, t.model, t.attempt, t.outcome, t.messages, t.reply,
    t.violations, t.input_tokens, t.output_tokens, t.usd, t.started, t.seconds
FROM tries t JOIN runs r ON r.id = t.run_id
WHERE t.model IS NOT NULL AND t.inherited = 0;
COMMIT;
