package once.spring.test;

import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;

/**
 * Brings the starter into a slice such as {@code @WebMvcTest}, which turns auto-configuration off.
 * Without it the annotations would do nothing there. The file in {@code META-INF/spring} that is
 * named after this class lists what it imports.
 */
@ConditionalOnProperty(name = "spring.boot.enableautoconfiguration", havingValue = "false")
@ImportAutoConfiguration
final class SliceConfiguration {}
