import { leavesOf } from '../config/loosening.ts';
import { REDACTION_MARK } from '../secrets/redactor.ts';
import type { Environment } from './environment.ts';

export interface Setting {
  key: string[];
  value: unknown;
  /** The file or flag that set it. A default has none. */
  origin?: string;
}

const CREDENTIAL_KEY = /\.(?:api_key|lan_token|token|(?:headers|env)\..*)$/;

/** Every setting, without its credentials. */
export function settingsInForce({ config, origins, redactor }: Environment): Setting[] {
  return leavesOf(config).map(([key, value]) => {
    const name = key.join('.');
    const hidden = CREDENTIAL_KEY.test(name) && value !== '' && !/^(?:Bearer )?\$\{\w+\}$/.test(String(value));
    const shown = typeof value === 'string' ? value.replace(/(?<=:\/\/)[^/@]*@/, `${REDACTION_MARK}@`) : value;
    return { key, value: hidden ? REDACTION_MARK : redactor.redactAll(shown), origin: origins.get(name) };
  });
}
