"""One small text in each format."""

PAIRS = [["Das Boot fährt.", "The boat leaves."], ['Er sagte "Salz & Brot".', 'He said "salt".']]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
JSONL = """\
{"de": "Das Boot fährt.", "en": "The boat leaves."}
{"en": "He said \\"salt\\".", "de": "Er sagte \\"Salz & Brot\\"."}
"""
TMX = """\
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="de-DE"/>
<body>
<tu><note>checked</note>
  <tuv xml:lang="de-DE"><seg>Das Boot fährt.</seg></tuv>
  <tuv xml:lang="en"><prop type="x-by">ann</prop><seg>The boat leaves.</seg></tuv>
</tu>
<tu>
  <tuv xml:lang="en"><seg>He said &quot;salt&quot;.</seg></tuv>
  <tuv xml:lang="de-DE"><seg>Er sagte "Salz &amp; Brot".</seg></tuv>
</tu>
</body></tmx>
"""
WMT_XML = """\
<?xml version="1.0" encoding="utf-8"?>
<dataset id="small"><collection id="general">
<doc id="lake" origlang="de">
  <src lang="de"><p><seg id="1">Das Boot fährt.</seg><seg id="2">Salz &amp; Brot</seg></p></src>
  <ref lang="en" translator="B"><p><seg id="1">Off it sails.</seg><seg id="2"/></p></ref>
  <ref lang="en" translator="A"><p><seg id="1">It leaves.</seg><seg id="2">R&amp;D</seg></p></ref>
  <hyp lang="en" system="ours"><p><seg id="1">It goes.</seg><seg id="2">Salt</seg></p></hyp>
</doc>
<doc id="probe" origlang="de" testsuite="pronouns">
  <src lang="de"><p><seg id="1">Sie sieht sie.</seg></p></src>
</doc>
<doc id="hill" origlang="en">
  <src lang="de"><p><seg id="1">Es schneit.</seg><seg id="2">Ohne Referenz.</seg></p></src>
  <ref lang="en" translator="A"><p><seg id="1">It snows.</seg></p></ref>
  <hyp lang="en" system="ours"><p><seg id="1">Snow.</seg><seg id="2">Without.</seg></p></hyp>
  <supplemental type="notes"><p><seg id="1">a remark</seg></p></supplemental>
</doc>
</collection></dataset>
"""
SGML = """\
<refset setid="small">
<doc sysid="ref" docid="lake">
<seg id="1">The red boat leaves the harbour at noon.</seg>
<seg id="2">Nobody on board has seen the captain.</seg>
</doc>
<doc sysid="ref" docid="hill">
<seg id="1">Snow fell on the hill all night long.</seg>
</doc>
</refset>
"""
TED = "<url>u</url>\n<talkid>1</talkid>\n<title>Boats</title>\nOne line.\n<url>v</url>\nAnother.\n"
