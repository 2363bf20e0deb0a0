"""The names that Django and its REST framework take in strings, keywords and longer names."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from empryo.genome.extract.facts import Term
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.python_parts import (
    Computed,
    DictKeys,
    Each,
    Unknown,
    call_at,
    entries,
    last_name,
    sibling,
    string_at,
)
from empryo.genome.extract.rules.sets.django_lookups import (
    LOOKUP,
    Conditions,
    Fields,
    Lookups,
    Models,
    Selections,
    Target,
    fields_in,
    is_history,
    lookup_uses,
    read_loose_expressions,
)
from empryo.genome.extract.rules.vocabulary import (
    DOTTED,
    Accessed,
    Argument,
    Arguments,
    Call,
    Captured,
    Defined,
    Keywords,
    Name,
    Outside,
    Part,
    Place,
    Receiver,
    Receives,
    Refers,
    Returns,
    RuleSet,
    Scans,
    Slot,
    Spelling,
    ThisClass,
    Visits,
    Wrapped,
    mentions,
)
from empryo.genome.languages.profile import words

AFFIXES = {
    r"(?P<name>\w+)_id": "django:id_of",
    r"(?P<name>\w+)_set": "django:set_of",
    r"get_(?P<name>\w+)_display": "django:field",
    r"get_(?:next|previous)_by_(?P<name>\w+)": "django:field",
    r"(?P<name>\w+)__(?:count|sum|avg|min|max)": "django:field",
    r"(?:clean|validate)_(?P<name>\w+)": "django:input",
}
"""The attributes that Django names after a field or a model, with the resolver of that name."""

_OPTIONS = """ordering get_latest_by unique_together index_together order_with_respect_to indexes
    constraints fields exclude read_only_fields localized_fields widgets labels help_texts
    error_messages field_classes extra_kwargs django_get_or_create list_display list_display_links
    list_filter list_editable list_select_related search_fields ordering_fields filterset_fields
    readonly_fields raw_id_fields autocomplete_fields filter_horizontal filter_vertical
    date_hierarchy sortable_by fk_name actions slug_field date_field lookup_field field_order
    fieldsets add_fieldsets initial prepopulated_fields radio_fields USERNAME_FIELD EMAIL_FIELD
    REQUIRED_FIELDS"""
_RELATIONS = {
    **dict.fromkeys(("ForeignKey", "TreeForeignKey", "ParentalKey"), "foreign"),
    **dict.fromkeys(("OneToOneField", "AutoOneToOneField"), "one"),
    **dict.fromkeys(("ManyToManyField", "TreeManyToManyField", "GenericRelation"), "many"),
}
_BY_FIELD = re.compile(
    r"([\w.]+\.(fields|initial|errors|base_fields)|([\w.]+\.)?(cleaned|validated)_data|attrs)"
)
_FORM_DATA = DictKeys(Each(Argument(0, "data"), Argument(keyword="initial")))
_INPUTS = ("django.*Form", "rest_framework.*Serializer")
_READ_BY_LIBRARIES = "|".join(
    words(r"""DEBUG ADMINS MANAGERS ALLOWED_HOSTS INTERNAL_IPS INSTALLED_APPS MIDDLEWARE TEMPLATES
    ROOT_URLCONF CACHES DATABASES DATABASE_ROUTERS STORAGES LOGGING(_CONFIG)? TIME_ZONE SITE_ID
    USE_(TZ|I18N|L10N|X_\w+|THOUSAND_SEPARATOR) LANGUAGES? LANGUAGE_\w+ LOCALE_PATHS
    [AW]SGI_APPLICATION
    SECRET_KEY\w* (STATIC|MEDIA)_(URL|ROOT) APPEND_SLASH PREPEND_WWW FORCE_SCRIPT_NAME SERVER_EMAIL
    DEFAULT_(AUTO_FIELD|FROM_EMAIL|CHARSET|\w*TABLESPACE|FILE_STORAGE) LOG(IN|OUT)_(REDIRECT_)?URL
    EMAIL_(BACKEND|HOST\w*|PORT|USE_\w+|SSL_\w+|TIMEOUT|SUBJECT_PREFIX|FILE_PATH) X_FRAME_OPTIONS
    PASSWORD_(HASHERS|RESET_TIMEOUT) AUTHENTICATION_BACKENDS AUTH_(USER_MODEL|PASSWORD_VALIDATORS)
    TEST_RUNNER FIXTURE_DIRS FORM_RENDERER MIGRATION_MODULES SILENCED_SYSTEM_CHECKS REST_FRAMEWORK
    (SHORT_)?(DATE|TIME|DATETIME)_(INPUT_)?FORMATS? MESSAGE_(TAGS|LEVEL|STORAGE) SIMPLE_JWT HUEY
    (STATICFILES|SESSION|CSRF|SECURE|CACHE_MIDDLEWARE|(FILE|DATA)_UPLOAD|CELERY|CORS|AWS|ACCOUNT)_\w+
    (SOCIALACCOUNT|SOCIAL_AUTH|OIDC|COMPRESS|WHITENOISE|CRISPY|WAGTAIL|CSP|AXES|DEBUG_TOOLBAR)_\w+""")
)
"""The settings of Django and of well-known apps."""
_SETTINGS = re.compile(r"(.*/)?(\w*settings\w*\.py|settings/[^/]*)")


def _methods(names: str) -> Call:
    return Call(*(f"*.{name}" for name in names.split()))


def _relations(*kinds: str) -> Call:
    return _methods(" ".join(name for name, kind in _RELATIONS.items() if kind in kinds))


def _looks_up(place: Place, names: Part, model: Part, resolver: str = "django:field") -> Refers:
    return Refers(place, names, of=Fields(model, resolver), spelling=LOOKUP)


class _Configured(Part):
    """The class that an option configures: the one around it, or the one around its `Meta`."""

    def term(self, found: Found) -> Term | None:
        term = ThisClass().term(found)
        return term and ("symbol", term[1].removesuffix(".Meta"))


class _Option(Part):
    """The names in an option's value, which may be a list, a dictionary or a list of fieldsets."""

    def texts(self, found: Found) -> Iterator[Text]:
        code, values = found.code, Slot("value").nodes(found)
        option = found.definition.text if found.definition else ""
        pairs = list(entries(code, values))
        if option.endswith("fieldsets"):
            sets = [part for value in values for each in value.children for part in each.children]
            values = [value for key, value in entries(code, sets) if key.text == "fields"]
        elif pairs:
            yield from (key for key, _ in pairs)
            values = [value for _, value in pairs if option == "prepopulated_fields"]
        yield from fields_in(code, values, strings=True)


class _Holder(Part):
    """The `x` of `x.cleaned_data` or `x._meta`. A bare `cleaned_data` is the class's own."""

    def __init__(self, of: Part) -> None:
        self.of = of

    def term(self, found: Found) -> Term | None:
        holders = (node.child_by_field_name("object") for node in self.of.nodes(found))
        holder = next(holders, None)
        return found.code.terms.value(holder) if holder else ThisClass().term(found)


class _Given(Part):
    """The keyword arguments of the call that a definition is assigned."""

    def __init__(self, *keywords: str) -> None:
        self.keywords = keywords

    def nodes(self, found: Found) -> Sequence[Node]:
        calls = [call_at(found.code, value).keywords for value in found.match.get("value", ())]
        return [given[word][1] for given in calls for word in self.keywords if word in given]


class _Sender(Part):
    """The model whose signal a function receives."""

    def nodes(self, found: Found) -> Sequence[Node]:
        decorators = found.definition.decorators if found.definition else ()
        calls = [call_at(found.code, each.named_children[0]) for each in decorators]
        senders = [call.keywords["sender"][1] for call in calls if "sender" in call.keywords]
        return senders if len(senders) == 1 else ()


def _is_by_field(found: Found, node: Node | None) -> bool:
    return bool(node and _BY_FIELD.fullmatch(found.code.syntax.text(node)))


def _is_field(found: Found) -> bool:
    names = (last_name(found.code, value) for value in found.match.get("value", ()))
    return any(name.endswith(("Field", "Key")) for name in names)


def _field_given(keyword: bytes) -> Defined:
    """Return the place of the fields that may be given a keyword which starts like this."""
    return Defined(
        kind="field", file=mentions(keyword), when=lambda f: keyword in (f.node.text or b"")
    )


def _is_setting(code: Code) -> bool:
    return bool(_SETTINGS.fullmatch(code.syntax.source.path)) or "INSTALLED_APPS" in code.by_name


def _is_djangos_setting(code: Code) -> bool:
    data = code.syntax.source.data
    return _is_setting(code) and bool(re.search(rb"INSTALLED_APPS|django|import \*", data))


def _is_method_field(found: Found) -> bool:
    name = found.definition.text.removeprefix("get_") if found.definition else ""
    return last_name(found.code, sibling(found, name)) == "SerializerMethodField"


def _stands_for_a_field(found: Found) -> bool:
    """Return whether a form, serializer, filter or factory declares one of its model's fields."""
    if "value" not in found.match or not sibling(found, "Meta.model"):
        return False
    value = found.match["value"][0]
    given = call_at(found.code, value).keywords
    is_apart = last_name(found.code, value) == "SerializerMethodField"
    return not is_apart and given.keys().isdisjoint({"source", "field_name", "method"})


def _declare_models(code: Code) -> None:
    """Declare the classes that may be models, with their fields and managers."""
    path = f"/{code.syntax.source.path}"
    if "/migrations/" in path or not ("model" in path or b"django.db" in code.syntax.source.data):
        return
    classes = {d.qualified: False for d in code.definitions if d.kind == "class" and d.qualified}
    for field in code.definitions:
        owner, values = field.qualified.rpartition(".")[0], field.match.get("value", ())
        if owner not in classes or field.implicit or not values or values[0].type != "call":
            continue
        call, callee = call_at(code, values[0]), code.syntax.text(values[0].children[0])
        origin, name = " ".join(code.origins(values[0].children[0])), last_name(code, call.node)
        if re.search("Manager|QuerySet", callee):
            for named in re.findall(r"\w*(?:Manager|QuerySet)\w*", callee):
                code.declare(f"manager:{named}", (field.qualified,))
            code.declare(f"managers:{owner}", (field.qualified, *_classes_in(code, call.node)))
        elif re.search(r"(Field|Key|Relation)$", name) and not re.search(
            r"forms|serializers|pydantic|sqlmodel|sqlalchemy", origin
        ):
            classes[owner] |= origin.startswith("django.")
            accessor, query = (
                string_at(code, call.keywords[key][1]) if key in call.keywords else ""
                for key in ("related_name", "related_query_name")
            )
            kind = _RELATIONS.get(name, "")
            code.declare(f"field:{field.text}", (field.qualified, kind))
            if kind and name != "GenericRelation":
                code.declare(f"relations:{owner}", (field.qualified, kind, accessor, query))
                for reverse in filter(None, {accessor, query}):
                    code.declare(f"related:{reverse}", (field.qualified, kind))
    for owner, has_fields in classes.items():
        if "." not in owner and "bases" in code.by_name[owner].match:
            code.declare(f"model:{owner.lower()}", (owner, has_fields))
    if classes and b"django" in code.syntax.source.data:
        code.declare("django", ())


def _classes_in(code: Code, node: Node) -> Iterator[Term]:
    """Yield the classes in `GoatManager()` or `Manager.from_queryset(GoatQuerySet)()`."""
    if node.type != "call" and last_name(code, node)[:1].isupper():
        yield code.terms.value(node)
    elif node.type in ("call", "attribute", "argument_list"):
        for part in node.named_children[: 1 if node.type == "attribute" else None]:
            yield from _classes_in(code, part)


def _declare_admin(found: Found) -> None:
    """Declare the models of an admin class, for `@register(Goat)` or `site.register(Goat, A)`."""
    code, models = found.code, found.arguments
    if found.definition:
        name = found.definition.text
    else:
        name, models = last_name(code, models[1] if len(models) > 1 else None), models[:1]
    for model in models if name else ():
        code.declare(f"admin:{name}", code.terms.value(model))


def _declare_setting(found: Found) -> None:
    if (setting := found.definition) and setting.qualified:
        found.code.declare(f"setting:{setting.text}", ())
        term = ("rule", "django:same_setting", setting.text)
        found.code.use(term, *setting.name.byte_range, "override")
        if setting.text == "AUTH_USER_MODEL":
            named = string_at(found.code, next(iter(found.match.get("value", ())), None))
            found.code.declare("user model", tuple(named.rpartition(".")[::2]))
        if setting.text in ("INSTALLED_APPS", "ROOT_URLCONF"):
            found.code.declare("django", ())


def _read_form_data(code: Code) -> None:
    """Add the keys of the data that a form or a serializer is given, as uses of its fields."""
    for name, matches in code.calls.items():
        for match in matches if name.endswith(("Form", "Serializer")) else ():
            for key in _FORM_DATA.texts(Found(code, match["call"][0], match)):
                for use in lookup_uses([key], code.terms.value(match["callee"][0]), "django:input"):
                    code.use(*use)


_SHORTCUTS = [f"django.shortcuts.{a}get_{b}_or_404" for a in ("", "a") for b in ("object", "list")]
_RELATION = _relations("foreign", "one", "many")
_KEYED = Call("*.get", "*.pop", when=lambda found: _is_by_field(found, found.receiver))
_INDEXED = Captured("generic", when=lambda found: _is_by_field(found, found.node.children[0]))
_FIELD_LISTS = Each(*(Argument(keyword=word) for word in ("fields", "exclude", "update_fields")))
_INPUT_HOOK = Defined(r"(clean|validate)_\w+", kind="method")
_METHOD_FIELD = Defined(
    r"get_\w+", kind="method", file=mentions(b"SerializerMethodField"), when=_is_method_field
)
_METHOD = Defined(kind="method")
_CHOICES = Each(_Given("queryset"), Unknown())
_ROW = Computed("django:served_row", ThisClass())

# A file that only imports the project's models can query them, so these apply everywhere.
_QUERIES = RuleSet(
    _looks_up(
        _methods("filter exclude get_or_create update_or_create aget_or_create aupdate_or_create"),
        Conditions(),
        Receiver(),
    ),
    # Dictionaries and API clients have these methods too, so the receiver must be known.
    _looks_up(
        _methods("get update create aget aupdate acreate create_user create_superuser build"),
        Conditions(),
        Receiver(),
        "django:known_field",
    ),
    _looks_up(
        _methods("""order_by values values_list only defer distinct latest earliest select_related
            prefetch_related annotate alias aggregate aaggregate alatest aearliest"""),
        Selections(),
        Receiver(),
    ),
    _looks_up(_methods("dates datetimes"), Argument(0), Receiver()),
    _looks_up(
        _methods("save asave refresh_from_db arefresh_from_db full_clean bulk_create"),
        Lookups(Each(_FIELD_LISTS, Argument(keyword="unique_fields"))),
        Receiver(),
    ),
    _looks_up(_methods("bulk_update abulk_update"), Lookups(Argument(1, "fields")), Receiver()),
    _looks_up(Call("*._meta.get_field", "<*._meta>.get_field"), Argument(0), _Holder(Receiver())),
    _looks_up(Call("<*serializer>.save"), Keywords(), Receiver()),
    _looks_up(Call("*baker.make", "*baker.prepare"), Keywords(), Argument(0)),
    *(
        Refers(Accessed(pattern), Name(), Computed(resolver, Receiver()), Spelling(rf"\A{pattern}"))
        for pattern, resolver in AFFIXES.items()
    ),
    # Options, forms and serializers. Their bases may be the project's own classes.
    _looks_up(
        Defined("|".join(_OPTIONS.split()), kind="field"), _Option(), _Configured(), "django:option"
    ),
    _looks_up(_KEYED, Argument(0), _Holder(Receiver()), "django:input"),
    _looks_up(_INDEXED, Slot("argument"), _Holder(Slot("base")), "django:input"),
    _looks_up(_methods("add_error has_error"), Argument(0, "field"), Receiver(), "django:input"),
    _looks_up(_methods("assertFormError"), Argument(1, "field"), Argument(0), "django:input"),
    Refers(_INPUT_HOOK, Name(), Computed("django:input", ThisClass()), Spelling("_(?P<name>.+)")),
    Outside(_INPUT_HOOK, "hook", "it is called to check a field", by_name=True, bases=_INPUTS),
    Scans(_declare_models),
    Scans(_read_form_data),
)

_MODELS = RuleSet(
    Refers(_RELATION, Each(Argument(0, "to"), Argument(keyword="through")), Models(), DOTTED),
    Returns(_relations("foreign", "one"), Computed("django:row", Target())),
    Returns(_relations("many"), Computed("django:rows", Target())),
    _looks_up(_RELATION, Argument(keyword="to_field"), Target()),
    _looks_up(_RELATION, DictKeys(Argument(keyword="limit_choices_to")), Target()),
    _looks_up(_RELATION, Lookups(Argument(keyword="limit_choices_to")), Target()),
    _looks_up(_methods("GenericForeignKey CompositePrimaryKey"), Arguments(), ThisClass()),
    _looks_up(_methods("GeneratedField"), Lookups(Argument(keyword="expression")), ThisClass()),
    _looks_up(
        _methods("CharField SlugField ImageField"),
        Each(*(Argument(keyword=k) for k in ("unique_for_date", "width_field", "height_field"))),
        ThisClass(),
    ),
    Outside(
        Defined("content_type|object_id", kind="field", file=mentions(b"GenericForeignKey()")),
        "field",
        "a GenericForeignKey reads it by its default name",
        by_name=True,
    ),
    Refers(Call("*apps.get_model"), Argument(0), Models(), Spelling(r"(?P<name>\w+\.\w+)", r"\.")),
    Refers(Call("*apps.get_model"), Argument(1, "model_name"), Models()),
    Returns(Call("django.contrib.auth.get_user_model"), Computed("django:user")),
    _looks_up(Call(*_SHORTCUTS), Conditions(), Argument(0)),
    Returns(Call(*_SHORTCUTS[::2]), Computed("django:row", Argument(0))),
    Returns(Call(*_SHORTCUTS[1::2]), Computed("django:rows", Argument(0))),
    _looks_up(
        _methods("model_to_dict modelform_factory modelformset_factory"), _FIELD_LISTS, Argument(0)
    ),
    _looks_up(_methods("inlineformset_factory"), _FIELD_LISTS, Argument(1)),
    _looks_up(_methods("prefetch_related_objects"), Lookups(Arguments(1)), Argument(0)),
    Scans(read_loose_expressions),
    # The admin, signals and commands.
    Visits(Call("django.contrib.admin.register", "*site.register"), _declare_admin),
    Outside(Call("django.contrib.admin.register"), "hook", "it is registered in Django's admin"),
    _looks_up(Call("django.contrib.admin.display"), Argument(keyword="ordering"), ThisClass()),
    Outside(Call("django.dispatch.receiver"), "hook", "Django calls it when a signal is sent"),
    Refers(Call("django.dispatch.receiver"), Argument(keyword="sender"), Models(), DOTTED),
    Receives(Defined(kind="function"), "instance", Computed("django:row", _Sender())),
    Outside(
        Defined("Command", kind="class", path=r"(.*/)?management/commands/[^/]*"),
        "command",
        "Django runs it as a management command",
        by_name=True,
    ),
    Outside(
        Defined("Migration", kind="class", when=is_history),
        "hook",
        "Django runs it as a migration",
        by_name=True,
    ),
    Outside(
        Defined(kind="class", inside="", path=r"(.*/)?apps\.py"),
        "hook",
        "Django finds it as the app's configuration",
        bases=("django.apps.*AppConfig",),
    ),
    Outside(
        Defined(kind="class", inside="", path=r".*models.*"),
        "table",
        "it is a model, with a table in the database",
        bases=("django.*Model",),
    ),
    Outside(
        Defined("[a-z].*", kind="field", when=_is_field),
        "field",
        "Django stores or accepts it as a field",
        bases=("django.*Model", "django.*User", *_INPUTS),
    ),
    Outside(
        Defined("urlpatterns|app_name|handler[45]0[034]|application|register", inside=""),
        "hook",
        "Django looks it up by name",
        by_name=True,
    ),
    Outside(
        Defined("get_absolute_url|natural_key|get_by_natural_key", kind="method"),
        "hook",
        "Django calls it by name",
        by_name=True,
    ),
    Refers(
        Call("django.test*.override_settings", "<self>.settings"),
        Keywords(),
        Computed("django:setting"),
    ),
    imports=("django",),
)

_SERVING = RuleSet(
    Refers(
        Defined(kind="field", file=mentions(b"class Meta"), when=_stands_for_a_field),
        Name(),
        Computed("django:stood_for", ThisClass()),
        kind="override",
    ),
    Refers(_field_given(b"source"), _Given("source"), Wrapped("alias", _ROW), DOTTED),
    _looks_up(_field_given(b"field_name"), _Given("field_name"), ThisClass()),
    _looks_up(_field_given(b"slug_field"), _Given("slug_field"), _CHOICES),
    _looks_up(_field_given(b"to_field_name"), _Given("to_field_name"), _CHOICES),
    Refers(_field_given(b"method"), _Given("method_name", "method"), ThisClass()),
    Refers(_METHOD_FIELD, Name(), ThisClass(), Spelling("_(?P<name>.+)")),
    Outside(_METHOD_FIELD, "hook", "it is called for a SerializerMethodField", by_name=True),
    Outside(Call("rest_framework.decorators.action"), "route", "its name is a URL", by_name=True),
    Receives(_METHOD, "obj instance", _ROW),
    Receives(_METHOD, "queryset", Computed("django:served_rows", ThisClass())),
    imports=("django", "rest_framework", "django_filters", "factory"),
)

_SETTINGS_FILES = RuleSet(
    Visits(Defined("[A-Z][A-Z0-9_]*", inside="", file=_is_setting), _declare_setting),
    Outside(
        Defined(_READ_BY_LIBRARIES, inside="", file=_is_djangos_setting),
        "setting",
        "Django or one of its apps reads it as a setting",
        by_name=True,
    ),
    Refers(Defined(r"\w+_MODEL", inside="", file=_is_setting), Slot("value"), Models(), DOTTED),
)

RULES = (_QUERIES, _MODELS, _SERVING, _SETTINGS_FILES)
