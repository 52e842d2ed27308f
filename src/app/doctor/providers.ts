import { statSync } from 'node:fs';
import { formatBytes } from '../../base/byte-size.ts';
import { Failure } from '../../base/errors.ts';
import type { ProviderEntry } from '../../config/schema.ts';
import { ModelGate } from '../../gate/model-gate.ts';
import { catalogEntry } from '../../models/embedded/catalog.ts';
import { isEngineInstalled } from '../../models/embedded/engine-install.ts';
import { findModel } from '../../models/embedded/model-store.ts';
import type { Model } from '../../models/model.ts';
import { providerNameFor } from '../../models/route.ts';
import { localOllama } from '../../models/wires/ollama-host.ts';
import type { Emit } from '../../protocol/events.ts';
import type { Finding } from '../../protocol/findings.ts';
import { providerEntry, routeOf } from '../model-choice.ts';
import { machineMemory } from '../model-setup.ts';
import type { Examination } from './examination.ts';
import { finding, fine, wordsOf } from './finding.ts';

const SECONDS = 15;
const PATIENCE = { request_timeout: SECONDS, thinking_timeout: SECONDS, idle_timeout: SECONDS, max_retries: 0 };
/** Less than this has no room for the tools, a file and a reply at once. */
const USABLE_WINDOW = 8192;

interface Patient {
  name: string;
  entry: ProviderEntry;
  /** `broken` for the provider that a task would use. */
  ifUnusable: Finding['status'];
  model?: string;
}

/** Asks each provider that the settings name about its model. No prompt is sent, and no other server is looked for. */
export async function checkProviders(examination: Examination): Promise<Finding[]> {
  const { config, model } = examination;
  const findings: Finding[] = [];
  let first: string | undefined;
  try {
    first = providerNameFor(examination);
    if (first === undefined) {
      const words = { seen: 'No model is chosen.', inferred: 'An unattended run would stop.' };
      const advised = 'Run a task in a terminal to be offered one, or add a provider to the configuration.';
      findings.push(finding('provider', 'warning', { ...words, advised }));
    }
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    findings.push(finding('provider', 'broken', wordsOf(error.message)));
  }
  const names = new Set([...(first ? [first] : []), ...config.fallback_providers, ...Object.keys(config.providers)]);
  const checks = [...names].map((name) => {
    const entry = providerEntry(name, examination);
    const role = name === first ? ({ ifUnusable: 'broken', model } as const) : ({ ifUnusable: 'warning' } as const);
    return checkProvider({ name, entry, ...role }, examination);
  });
  return [...findings, ...(await Promise.all(checks)).flat()];
}

async function checkProvider(patient: Patient, examination: Examination): Promise<Finding[]> {
  const { name, entry } = patient;
  const { config, trail, redactor, signal } = examination;
  const subject = `provider ${name}`;
  // Ollama and the engine are told their window. Any other server has its own, which a setting would hide.
  const isTold = ['ollama', 'embedded'].includes(entry.type ?? name);
  const asked = isTold || !config.providers[name] ? {} : { [name]: { ...entry, context_window: undefined } };
  const alone = { ...config, fallback_providers: [], providers: { ...config.providers, ...asked } };
  const warnings: Finding[] = [];
  const emit: Emit = (event) => {
    if (event.type === 'notice') warnings.push(finding(subject, 'warning', wordsOf(event.text)));
  };
  let gate: ModelGate | undefined;
  try {
    const route = routeOf({ ...examination, config: alone }, { provider: name, model: patient.model });
    gate = new ModelGate({ route, settings: PATIENCE, trail, redactor, emit });
    const model = await gate.open(signal);
    // Opening has filled in a guess where the server named no window. The wire keeps the server's own answer.
    const told = isTold ? model.facts.window : (await model.wire.describe(signal)).window;
    return [engineProblem(patient, model, examination) ?? judge(patient, model, told), ...warnings];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return [unusable(patient, error.message, examination), ...warnings];
  } finally {
    gate?.close();
  }
}

function unusable(
  { name, entry, ifUnusable, model = entry.model }: Patient,
  message: string,
  { env, home }: Examination,
): Finding {
  const subject = `provider ${name}`;
  const words = { ...wordsOf(message), inferred: `No task can use ${name}.` };
  const type = entry.type ?? name;
  if (type === 'embedded' && model && catalogEntry(model) && !findModel(home, model))
    return finding(subject, ifUnusable, { ...words, action: { name: 'pull-model', argument: model } });
  const unreached = /^Cannot reach (\S+) /.exec(message)?.[1]?.replace('//localhost', '//127.0.0.1');
  if (unreached === undefined) return finding(subject, ifUnusable, words);
  // The action restarts, and then checks, this machine's own Ollama and no other.
  if (unreached === localOllama(env).replace('//localhost', '//127.0.0.1'))
    return finding(subject, ifUnusable, {
      ...words,
      inferred: 'Ollama is stopped.',
      action: { name: 'restart-ollama' },
    });
  const inferred = `${type === 'ollama' ? 'Ollama' : 'The server'} is stopped, or is at another address.`;
  return finding(subject, ifUnusable, { ...words, inferred });
}

function engineProblem(
  { name, ifUnusable }: Patient,
  { entry, label }: Model,
  { home }: Examination,
): Finding | undefined {
  if (entry.type !== 'embedded') return undefined;
  if (!isEngineInstalled(home)) {
    const words = { seen: 'The engine is missing or out of date.', inferred: `${label.model} cannot run.` };
    return finding(`provider ${name}`, ifUnusable, { ...words, action: { name: 'install-engine' } });
  }
  const needed = catalogEntry(label.model)?.memoryBytes ?? statSync(findModel(home, label.model) ?? '').size;
  // A machine reports somewhat less than it was sold with.
  if (machineMemory() >= needed * 0.85) return undefined;
  return finding(`provider ${name}`, 'warning', {
    seen: `${label.model} wants ${formatBytes(needed)} of memory, and this machine has ${formatBytes(machineMemory())}.`,
    inferred: 'It will be very slow, or be killed.',
    advised: 'Choose a smaller one from: bugbuster models list',
  });
}

function judge({ name, entry, ifUnusable }: Patient, model: Model, told: number | undefined): Finding {
  const subject = `provider ${name}`;
  const setting = `providers.${name}.context_window`;
  const stated = entry.context_window;
  const window = Math.min(told ?? Number.POSITIVE_INFINITY, stated ?? Number.POSITIVE_INFINITY);
  const what = `${model.label.model} (${model.label.location})`;
  if (!Number.isFinite(window)) {
    return finding(subject, 'warning', {
      seen: `The server answers, but names no window for ${what}.`,
      inferred: `${model.facts.window} tokens are assumed, which may waste most of it.`,
      advised: `Set ${setting}.`,
    });
  }
  const seen = `${what} has a window of ${window} tokens, ${window === stated ? `by ${setting}` : 'by its provider'}.`;
  if (window < USABLE_WINDOW) {
    return finding(subject, ifUnusable, {
      seen,
      inferred: `That window is too small. Below ${USABLE_WINDOW} tokens, the model forgets a file before it can change it.`,
      advised: window === stated ? `Raise ${setting}, and the server's window with it.` : largerWindow(name, model),
    });
  }
  if (stated !== undefined && stated > window) {
    return finding(subject, 'warning', {
      seen: `${seen} ${setting} is ${stated}.`,
      inferred: 'A long prompt will be refused, or cut without a word.',
      advised: `Lower the setting to ${window}, or raise the server's window.`,
    });
  }
  return fine(subject, model.entry.type === 'openai' ? `${seen} It has a key, which was not tried.` : seen);
}

function largerWindow(name: string, { entry }: Model): string {
  if (entry.type !== 'openai_compat') return 'This model can have no more. Choose another.';
  return (
    `For Ollama, set providers.${name}.type to ollama, so that bugbuster can ask for more. Start llama-server with ` +
    '-c 32768. In LM Studio, load the model with a larger context length.'
  );
}
