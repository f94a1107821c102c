// A typedoc theme that gives each member a row of a table. The default gives it a section.
import { Converter, ReflectionKind } from 'typedoc';
import { MarkdownTheme, MarkdownThemeContext } from 'typedoc-plugin-markdown';

const ENTRY_NAMES = { runtime: 'starloom', linalg: 'starloom/linalg', gpu: 'starloom/gpu' };

class CompactContext extends MarkdownThemeContext {
  constructor(...args) {
    super(...args);
    const { partials, helpers } = this;
    const { member, members } = partials;
    const oneLine = (text) => text.replace(/^> /, '').replace(/\s+/g, ' ').trim();
    const comment = (model) => (model.comment ? partials.comment(model.comment) : '');
    const title = (model) =>
      model.isSignature()
        ? partials.signatureTitle(model)
        : `**${model.name}${model.flags.isOptional ? '?' : ''}**: ${partials.someType(model.type)}`;
    const row = (model) => `| ${oneLine(title(model))} | ${oneLine(comment(model))} |`;

    partials.members = (models, options) => members(models, options).replaceAll('\n\n***', '');
    partials.member = (model, options) => {
      if (model.kindOf(ReflectionKind.Project | ReflectionKind.Module)) return member(model, options);
      if (model.signatures) return model.signatures.flatMap((each) => [title(each), comment(each)]).join('\n\n');
      if (!model.kindOf(ReflectionKind.ClassOrInterface))
        return `${partials.declarationTitle(model)}\n\n${comment(model)}`;
      // An inherited member is left to its parent, unless it is a property and the parent has no section.
      const own = (model.children ?? []).filter(
        ({ inheritedFrom, signatures }) => !inheritedFrom || !(inheritedFrom.reflection || signatures),
      );
      const parents = model.extendedTypes?.filter((type) => type.reflection || type.package === 'typescript') ?? [];
      const facts = [
        model.typeParameters && `Type parameters: ${helpers.getTypeParameters(model.typeParameters)}.`,
        parents.length > 0 && `Extends ${parents.map((type) => partials.someType(type)).join(', ')}.`,
      ];
      const rows = own.flatMap((child) => child.signatures ?? [child]).map(row);
      const table = rows.length > 0 && ['| Member | Meaning |', '| --- | --- |', ...rows].join('\n');
      return [comment(model), facts.filter(Boolean).join(' '), table].filter(Boolean).join('\n\n');
    };
  }
}

class CompactTheme extends MarkdownTheme {
  getRenderContext(page) {
    return new CompactContext(this, page, this.application.options);
  }
}

export function load(app) {
  app.renderer.defineTheme('compact', CompactTheme);
  app.converter.on(Converter.EVENT_RESOLVE_BEGIN, ({ project }) => {
    for (const entry of project.children) entry.name = ENTRY_NAMES[entry.name];
  });
  // Members keep the source's order. Exports go by name, so that moving one to another file changes nothing here.
  app.converter.on(Converter.EVENT_END, ({ project }) => {
    const byName = (a, b) => a.name.localeCompare(b.name, 'en');
    for (const { children, childrenIncludingDocuments, groups = [] } of [project, ...project.children]) {
      for (const list of [children, childrenIncludingDocuments, ...groups.map((group) => group.children)])
        list.sort(byName);
    }
  });
}
