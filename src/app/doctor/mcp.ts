import { messageOf } from '../../base/errors.ts';
import { enabledMcpServers } from '../../config/mcp-servers.ts';
import type { Finding } from '../../protocol/findings.ts';
import { Session } from '../session.ts';
import type { Examination } from './examination.ts';
import { finding, fine } from './finding.ts';

async function checkServer(session: Session, name: string): Promise<Finding> {
  const subject = `mcp ${name}`;
  try {
    const { definitions = [], dropped = [] } = (await session.learnMcpServer(name)) ?? {};
    const seen = `It answers, with ${definitions.filter(({ method }) => method === 'tools/call').length} tools.`;
    if (dropped.length === 0) return fine(subject, seen);
    return finding(subject, 'warning', {
      seen: `${seen} These are left out:\n${dropped.slice(0, 20).join('\n')}`,
      inferred: 'The model cannot call those.',
      advised: 'Update the server, if you need them.',
    });
  } catch (error) {
    return finding(subject, 'broken', {
      seen: messageOf(error),
      inferred: 'None of its tools can be used.',
      advised: `Correct its entry, or turn it off: bugbuster mcp disable ${name}`,
    });
  }
}

/** Starts or connects to each enabled server as a conversation would, and asks for its tools. None is called. */
export async function checkMcpServers(examination: Examination): Promise<Finding[]> {
  if (examination.config.security.profile === 'strict') return [fine('mcp', 'The strict profile uses no server.')];
  const servers = enabledMcpServers(examination);
  if (servers.length === 0) return [fine('mcp', 'No server is enabled.')];
  const { trail, signal, model, ...environment } = examination;
  const session = new Session(environment, { modelOptional: true });
  try {
    const findings: Finding[] = [];
    for (const { name } of servers) findings.push(await checkServer(session, name));
    return findings;
  } finally {
    await session.close();
  }
}
