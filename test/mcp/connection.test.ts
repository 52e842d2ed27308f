import { expect, it } from 'vitest';
import { Connection } from '../../src/links/mcp/connection.ts';

it('keeps in mind a change of tools that is announced while they are being listed', async () => {
  let changes = 1;
  const transport = {
    async start() {},
    async close() {},
    async send({ id, method, params }) {
      const tell = (message) => transport.onmessage({ jsonrpc: '2.0', ...message });
      if (method === 'initialize') {
        const serverInfo = { name: 'toy', version: '1' };
        tell({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
      } else if (method === 'tools/list') {
        tell({ id, result: { tools: [] } });
        if (changes-- > 0) tell({ method: 'notifications/tools/list_changed' });
      }
    },
  };
  const connection = new Connection(false);
  await connection.open(transport, {});
  await connection.offer({});
  expect(connection.isOutdated).toBe(true);
  await connection.offer({});
  expect(connection.isOutdated).toBe(false);
});
