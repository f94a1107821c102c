import { callSite } from '@starloom/comm';
import { UsageError } from '@starloom/diagnostics';

/** The error for a call that a dry run cannot answer. It gives the call's place, if that is on the stack. */
export function needsValue(what: string, advice = 'Leave that out when rt.dryRun is true'): UsageError {
  const site = callSite();
  return new UsageError(`A dry run has no real values, but ${what} needs one${site ? `, at ${site}` : ''}. ${advice}.`);
}
