-- A store as format 1 wrote it. Every later release must open it, so never edit this file.
BEGIN TRANSACTION;
CREATE TABLE mcp_prompts_changes (
	number INTEGER NOT NULL,
	at TEXT NOT NULL,
	actor TEXT NOT NULL,
	action TEXT NOT NULL,
	server TEXT NOT NULL,
	name TEXT NOT NULL,
	version TEXT,
	stamp TEXT NOT NULL,
	in_force BOOLEAN NOT NULL,
	definition TEXT,
	PRIMARY KEY (number)
);
INSERT INTO "mcp_prompts_changes" VALUES(1,'2027-01-02T16:25:55.374378+00:00','ci','add','store','greet','1.0','f94ef6f6c6a7a8bc',1,'{"name": "greet", "version": "1.0", "template": "Hello {{ who }}"}');
INSERT INTO "mcp_prompts_changes" VALUES(2,'2027-01-02T16:25:55.397767+00:00','ci','add','store','greet','1.1','916744dc7816bb07',0,'{"name": "greet", "version": "1.1", "template": "Hey {{ who }}"}');
INSERT INTO "mcp_prompts_changes" VALUES(3,'2027-01-02T16:25:55.412642+00:00','ci','replace','store','greet','1.1','d79b0bcb463bf619',1,'{"name": "greet", "version": "1.1", "arguments": [{"name": "who", "required": true, "type": "string"}], "messages": [{"role": "user", "content": ["Hi {{ who }}"]}]}');
INSERT INTO "mcp_prompts_changes" VALUES(4,'2027-01-02T16:25:55.445969+00:00','ci','disable','default','review',NULL,'5d5be1805d748591',1,NULL);
CREATE TABLE mcp_prompts_store (
	format INTEGER NOT NULL,
	stamp TEXT NOT NULL
);
INSERT INTO "mcp_prompts_store" VALUES(1,'5d5be1805d748591');
COMMIT;
