<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>Notes on reliable systems</title>
  <id>urn:gatepost:sample-feed</id>
  <updated>2026-03-16T09:00:00Z</updated>
  <author><name>Gatepost</name></author>

  <entry>
    <title>Retrying without making things worse</title>
    <id>urn:gatepost:sample-feed:retries</id>
    <updated>2026-03-16T09:00:00Z</updated>
    <content type="html"><![CDATA[
      <p>Clients that retry at once can keep a struggling server down.
      <em>Exponential backoff</em> doubles the wait after each failed request.
      Jitter adds a random amount to each wait, so that clients do not all return together.</p>
      <p>A retry may also repeat work that was already done.
      Idempotency means that doing an operation twice has the same effect as doing it once.</p>
    ]]></content>
  </entry>

  <entry>
    <title>How a database survives a power cut</title>
    <id>urn:gatepost:sample-feed:recovery</id>
    <updated>2026-03-09T09:00:00Z</updated>
    <content type="html"><![CDATA[
      <p>A database can lose power halfway through a change.
      A <em>write-ahead log</em> records each change on disk before the tables are touched.
      After a crash, the database replays the log to recover.</p>
      <p>A checkpoint copies the logged changes into the tables, which keeps the log short.</p>
    ]]></content>
  </entry>

  <entry>
    <title>Why a queue delivers some messages twice</title>
    <id>urn:gatepost:sample-feed:queues</id>
    <updated>2026-03-02T09:00:00Z</updated>
    <content type="html"><![CDATA[
      <p>A message queue holds work until a consumer is ready for it.
      If the consumer crashes before it confirms a message, the queue sends that message again.</p>
      <p><em>Idempotency</em> makes such duplicates harmless, because handling a message a second
      time changes nothing.</p>
    ]]></content>
  </entry>
</feed>
