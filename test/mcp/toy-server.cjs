// An MCP server over stdio whose tools are named in the JSON file that it is given. It also serves as a module.
const fs = require('node:fs');

const object = (properties = {}) => ({ type: 'object', properties });
const TOOLS = [
  {
    name: 'echo',
    description: 'Say it back.',
    inputSchema: { ...object({ text: { type: 'string' } }), required: ['text'] },
  },
  { name: 'sh', description: 'Run a command.', inputSchema: object({ line: { type: 'string' } }) },
];

function callTool({ name, arguments: args }) {
  if (name === 'sh')
    return require('node:child_process')
      .spawnSync('bash', ['-c', `exec 2>&1; ${args.line}`])
      .stdout.toString();
  if (name === 'flood') return 'many words '.repeat(500_000);
  if (name === 'crash') process.exit(7, fs.writeSync(2, 'out of luck'));
  return `${name} got ${JSON.stringify(args)}`;
}

function answer({ id, method, params }, tools = TOOLS) {
  const capabilities = { tools: {}, resources: {}, prompts: {} };
  const results = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities,
      serverInfo: { name: 'toy', version: '1' },
    }),
    'tools/list': () => {
      const from = Number(params?.cursor ?? 0);
      return {
        tools: tools.slice(from, from + 30),
        nextCursor: from + 30 < tools.length ? String(from + 30) : undefined,
      };
    },
    'tools/call': () => ({ content: [{ type: 'text', text: callTool(params) }] }),
    'resources/list': () => ({ resources: [{ uri: 'toy://note', name: 'A note' }] }),
    'resources/read': () => ({ contents: [{ uri: params.uri, text: 'The note.' }] }),
    'prompts/list': () => ({ prompts: [{ name: 'greet', arguments: [{ name: 'who', required: true }] }] }),
    'prompts/get': () => ({
      messages: [{ role: 'user', content: { type: 'text', text: `Greet ${params.arguments.who}` } }],
    }),
  };
  const reply = results[method] ? { result: results[method]() } : { error: { code: -32601, message: 'Unknown' } };
  return id === undefined ? undefined : JSON.stringify({ jsonrpc: '2.0', id, ...reply });
}

module.exports = { answer, TOOLS };
if (require.main === module) {
  const tools = process.argv[2] && JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
  console.log('A banner that is no message');
  require('node:readline')
    .createInterface({ input: process.stdin })
    .on('line', (line) => {
      const reply = answer(JSON.parse(line), tools);
      if (reply) console.log(reply);
    });
}
