import { listOf, plural } from '@starloom/diagnostics';
import type { History } from './history';
import { Kind, NONE } from './task-graph';
import { writeText } from './text-file';

/** A step that joins more tasks than this is drawn as a point, or its edges would be multiplied by its followers. */
const MAX_PASSED_ON = 4;
const MAX_HANDLES_NAMED = 3;

/** Graphviz reads backslashes and HTML entities in a label. */
function quote(text: string): string {
  const escaped = text.replace(/[\\"]/g, '\\$&').replaceAll('&', '&amp;').replace(/\r?\n/g, '\\n');
  return `"${escaped.replace(/\p{Cc}/gu, '\ufffd')}"`;
}

/** Hue, saturation and value. Steps of the golden ratio keep any number of ranks apart from their neighbours. */
function colorOf(rank: number): string {
  return `"${((0.58 + rank * 0.618034) % 1).toFixed(3)} 0.35 1"`;
}

interface Edge {
  readonly names: Set<number>;
  flows: boolean;
}

/** The tasks, with an edge from each to those that wait for it. Transfers and the runtime's own steps are passed through. */
export function writeDot(file: string, { graph, names, job, droppedEvents, ranks }: History): void {
  /** For a node that is not drawn: the drawn ones behind it. */
  const behind = new Map<number, Map<number, Edge>>();
  const edgesOf = (node: number): Map<number, Edge> => {
    const edges = new Map<number, Edge>();
    const add = (source: number, name: number, flows: boolean): void => {
      const edge = edges.get(source);
      if (!edge || (flows && !edge.flows)) edges.set(source, { names: new Set([name]), flows });
      else if (flows === edge.flows) edge.names.add(name);
    };
    // What a receive overwrites is the cache's affair.
    const receives = graph.sendsTo(node) !== undefined;
    graph.forEachEdge(node, (source, name, flows) => {
      if (name === NONE || (receives && !flows)) return;
      const hidden = behind.get(source);
      if (!hidden) add(source, name, flows);
      else for (const [earlier, edge] of hidden) add(earlier, name, flows && edge.flows);
    });
    return edges;
  };
  const label = (edge: Edge): string => {
    const handles = [...edge.names].map((name) => names.list[name]);
    return quote(listOf(handles, ', ', MAX_HANDLES_NAMED));
  };
  const lost = ranks.filter((facts) => !facts).length;
  const caption = [
    job.title,
    droppedEvents > 0 && `Incomplete: ${plural(droppedEvents, 'event')} dropped`,
    lost > 0 && `Incomplete: ${plural(lost, 'rank')} lost`,
  ];
  writeText(file, (write) => {
    write(
      `digraph tasks {\n  label=${quote(caption.filter(Boolean).join('\n'))};\n  labelloc=t;\n  fontname=Helvetica;\n`,
    );
    write('  node [shape=box, style="filled,rounded", fontname=Helvetica, fontsize=11];\n');
    write('  edge [fontname=Helvetica, fontsize=9, color=gray40];\n');
    for (const node of graph.sorted()) {
      const [kind, rank] = [graph.kinds[node], graph.ranks[node]];
      if (kind === Kind.Fence) continue;
      const edges = edgesOf(node);
      if (kind !== Kind.Task && edges.size <= MAX_PASSED_ON) {
        behind.set(node, edges);
        continue;
      }
      const text = names.list[graph.names[node]] + (job.size > 1 ? `\nrank ${rank}` : '');
      write(
        `  n${node} [${kind === Kind.Task ? `label=${quote(text)}` : 'shape=point'}, fillcolor=${colorOf(rank)}];\n`,
      );
      for (const [source, edge] of edges)
        write(`  n${source} -> n${node} [label=${label(edge)}${edge.flows ? '' : ', style=dashed'}];\n`);
    }
    write('}\n');
  });
}
