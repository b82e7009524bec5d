package once.spring.runonce;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigInteger;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.expression.spel.ExpressionState;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.BeanReference;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.Literal;
import org.springframework.expression.spel.ast.OpPlus;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeLocator;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/** Makes a call's key from its arguments. The same arguments give the same key in any process. */
final class KeyExpression {
  private static final List<Class<?>> PRINTED_AS_THEY_ARE =
      List.of(
          CharSequence.class,
          Character.class,
          Long.class,
          Integer.class,
          Short.class,
          Byte.class,
          BigInteger.class,
          UUID.class,
          Temporal.class);

  private final SpelExpression expression;
  private final Class<?>[] parameterTypes;
  private final Map<String, Integer> parameters = new HashMap<>();
  private final Map<String, Integer> used = new HashMap<>();

  /**
   * What the expression joins. Each must be fit for a key, or {@code 'order:' + #id} would give
   * every call without an id the same key, and all but one would be skipped.
   */
  private final List<SpelNode> parts = new ArrayList<>();

  /** Holds what every evaluation shares, such as the cache of reflected properties. */
  private final StandardEvaluationContext shared = new StandardEvaluationContext();

  /** Throws {@link IllegalArgumentException} if {@code text} could never give a key. */
  KeyExpression(String text, Method method) {
    if (text.isBlank()) {
      throw new IllegalArgumentException("its key is empty");
    }
    try {
      expression = new SpelExpressionParser().parseRaw(text);
    } catch (RuntimeException e) {
      throw new IllegalArgumentException("its key is not valid SpEL: " + e.getMessage(), e);
    }
    parameterTypes = method.getParameterTypes();
    String[] names = new DefaultParameterNameDiscoverer().getParameterNames(method);
    for (int i = 0; i < parameterTypes.length; i++) {
      parameters.putIfAbsent("p" + i, i);
      parameters.putIfAbsent("a" + i, i);
      if (names != null) {
        parameters.put(names[i], i);
      }
    }
    SpelNode root = expression.getAST();
    if (root instanceof Literal && parameterTypes.length > 0) {
      throw new IllegalArgumentException("its key is a constant, so only one call would ever run");
    }
    check(root, true, names);
    if (root instanceof OpPlus) {
      findParts(root);
    }

    shared.setTypeLocator(new StandardTypeLocator(method.getDeclaringClass().getClassLoader()));
    // These are made on first use, which is not safe from several threads.
    shared.getPropertyAccessors();
    shared.getIndexAccessors();
    shared.getMethodResolvers();
    shared.getConstructorResolvers();
  }

  /** Returns the key. It throws if the expression fails or its value is no key. */
  String evaluate(@Nullable Object bean, @Nullable Object[] arguments) {
    StandardEvaluationContext context = new StandardEvaluationContext(bean);
    shared.applyDelegatesTo(context);
    used.forEach((name, index) -> context.setVariable(name, arguments[index]));
    for (SpelNode part : parts) {
      textOf(part.getValue(new ExpressionState(context)));
    }
    return textOf(expression.getValue(context));
  }

  private void findParts(SpelNode node) {
    if (node instanceof OpPlus) {
      for (int i = 0; i < node.getChildCount(); i++) {
        findParts(node.getChild(i));
      }
    } else if (!(node instanceof Literal)) {
      parts.add(node);
    }
  }

  /** SpEL takes an unknown variable for null, so a misspelt one would show only in a call. */
  private void check(SpelNode node, boolean onRoot, String @Nullable [] names) {
    if (node instanceof VariableReference) {
      String name = node.toStringAST().substring(1);
      if (parameters.containsKey(name)) {
        used.put(name, parameters.get(name));
      } else if (!name.equals("root") && !name.equals("this")) {
        throw new IllegalArgumentException(
            names == null
                ? "its key uses #" + name + ", but the class was compiled without -parameters"
                : "its key uses #" + name + ", but its parameters are " + List.of(names));
      }
    } else if (node instanceof BeanReference) {
      throw new IllegalArgumentException("its key refers to the bean " + node.toStringAST());
    } else if (onRoot && node instanceof PropertyOrFieldReference property) {
      throw new IllegalArgumentException(
          "its key has %1$s where it needs #%1$s for a parameter, or #root.%1$s for the bean's own"
              .formatted(property.getName()));
    }
    boolean chain = node instanceof CompoundExpression;
    for (int i = 0; i < node.getChildCount(); i++) {
      check(node.getChild(i), onRoot && (!chain || i == 0), names);
    }
    if (chain && node.getChild(0) instanceof VariableReference variable) {
      Integer index = parameters.get(variable.toStringAST().substring(1));
      if (index != null && node.getChild(1) instanceof PropertyOrFieldReference property) {
        checkProperty(parameterTypes[index], property.getName());
      }
    }
  }

  /** Only a final class, such as a record, is sure to lack what it does not declare. */
  private static void checkProperty(Class<?> type, String name) {
    String capitalized = StringUtils.capitalize(name);
    if (Modifier.isFinal(type.getModifiers())
        && !type.isArray()
        && ReflectionUtils.findField(type, name) == null
        && List.of(name, "get" + name, "get" + capitalized, "is" + capitalized).stream()
            .allMatch(getter -> ReflectionUtils.findMethod(type, getter) == null)) {
      throw new IllegalArgumentException(
          "its key uses the property " + name + ", which " + type.getSimpleName() + " lacks");
    }
  }

  /** Another type's {@code toString} may hold an address, or change with the next release. */
  private static String textOf(@Nullable Object value) {
    if (value == null) {
      throw new IllegalArgumentException("the key, or a part of it, is null");
    }
    if (value instanceof Enum<?> constant) {
      return constant.name();
    }
    if (PRINTED_AS_THEY_ARE.stream().noneMatch(type -> type.isInstance(value))) {
      throw new IllegalArgumentException(
          "a " + value.getClass().getName() + " has no lasting text, so use its id as the key");
    }
    String text = value.toString();
    if (text.isBlank()) {
      throw new IllegalArgumentException("the key, or a part of it, is blank");
    }
    return text;
  }
}
