package org.springframework.samples;

import once.spring.Idempotent;

/** An application's class in a package of Spring's, as in PetClinic. */
public class Clinic {
  @Idempotent
  void handle() {}
}
