import { AuditLog, type AuditRow } from '../../../audit/audit-log.ts';
import { UsageError } from '../../../base/errors.ts';
import { describeRow } from '../../cli/commands/audit.ts';
import { counted } from '../layout.ts';
import { pick, type SlashCommand } from './command.ts';

const MAX_ROWS = 30;

export const permissions: SlashCommand = {
  name: 'permissions',
  summary: 'show the rules, and revoke remembered answers',
  async run(chat) {
    const { agent, security } = chat.environment.config;
    const remembered = chat.session.remembered.list();
    const lines = [
      `Mode: ${agent.permission_mode}. Profile: ${security.profile}.`,
      ...Object.entries(agent.permissions).map(([tool, rule]) => `Rule for ${tool}: ${rule}.`),
      `Network: ${security.allow_network ? 'open' : security.allowed_hosts.join(', ') || 'none without your yes'}.`,
      ...(remembered.length > 0 ? [] : ['No answer is remembered.']),
    ];
    chat.transcript.say(lines.join('\n'));
    if (remembered.length === 0) return;
    const chosen = await pick(
      chat,
      'Revoke a remembered yes?',
      remembered,
      ({ allows, scope }) => `${allows} (this ${scope})`,
    );
    if (!chosen) return;
    chat.session.remembered.revoke(chosen);
    chat.transcript.say(`Revoked: ${chosen.allows}.`);
  },
};

export const audit: SlashCommand = {
  name: 'audit',
  argument: '[external]',
  summary: "this conversation's log, or what left the machine",
  run({ environment, session, transcript }, argument) {
    if (argument && argument !== 'external') throw new UsageError('Type /audit, or /audit external.');
    const log = new AuditLog(environment.home);
    let rows: AuditRow[];
    try {
      rows = log.latest({ session: session.id, external: argument !== '' }, Number.MAX_SAFE_INTEGER).reverse();
    } finally {
      log.close();
    }
    if (rows.length > 0) transcript.say(rows.slice(-MAX_ROWS).map(describeRow).join('\n'));
    const sent = rows.filter((row) => row.external_data_shared).length;
    const left = sent > 0 ? `${counted(sent, 'row')} of data leaving this machine` : 'Nothing has left this machine';
    transcript.note(`${left} in this conversation. For the whole log: bugbuster audit list`);
  },
};
